kernel void cast(global float *depths, global const float4 *spheres, int count)
{
    int x = get_global_id(0), y = get_global_id(1);
    float nearest = 1e4f;
    for (int i = 0; i < count; i++) {
        float4 s = spheres[i];
        float room = s.w * s.w - (s.x - x) * (s.x - x) - (s.y - y) * (s.y - y);
        if (room > 0.0f) {
            float depth = s.z - sqrt(room);
            if (depth > 0.0f && depth < nearest)
                nearest = depth;
        }
    }
    depths[y * get_global_size(0) + x] = nearest;
}
