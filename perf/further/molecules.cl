kernel void forces(global float4 *out, global const float4 *atoms, global const int *neighbours, int count)
{
    int i = get_global_id(0);
    float4 own = atoms[i], force = 0.0f;
    for (int k = 0; k < count; k++) {
        float4 d = own - atoms[neighbours[k * get_global_size(0) + i]];
        float square = d.x * d.x + d.y * d.y + d.z * d.z + 1.0f;
        if (square < 40.0f) {
            float inverse = 1.0f / square, sixth = inverse * inverse * inverse;
            force += d * (inverse * sixth * (2.0f * sixth - 1.0f));
        }
    }
    out[i] = force;
}
