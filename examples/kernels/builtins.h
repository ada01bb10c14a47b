// The OpenCL C functions that simple kernels need, over the compiler's own builtins, so that they
// link no library. Grids have no offset and are whole numbers of workgroups.
#define BUILTIN static inline __attribute__((always_inline))
#define BY_DIMENSION(name, d) ((d) == 0 ? name##_x() : (d) == 1 ? name##_y() : name##_z())

BUILTIN size_t local_id_(uint d) { return BY_DIMENSION(__builtin_amdgcn_workitem_id, d); }
BUILTIN size_t group_id_(uint d) { return BY_DIMENSION(__builtin_amdgcn_workgroup_id, d); }
BUILTIN size_t local_size_(uint d) { return BY_DIMENSION(__builtin_amdgcn_workgroup_size, d); }
BUILTIN size_t global_size_(uint d) { return BY_DIMENSION(__builtin_amdgcn_grid_size, d); }
BUILTIN size_t global_id_(uint d) { return (uint)(group_id_(d) * local_size_(d) + local_id_(d)); }

BUILTIN void barrier_(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define get_local_id(d) local_id_(d)
#define get_group_id(d) group_id_(d)
#define get_local_size(d) local_size_(d)
#define get_global_size(d) global_size_(d)
#define get_global_id(d) global_id_(d)
#define barrier(flags) barrier_()
#define rotate(x, n) __builtin_rotateleft32(x, n)
#define rsqrt(x) __builtin_amdgcn_rsqf(x)
