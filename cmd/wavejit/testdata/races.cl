// Each kernel runs as 8 workgroups of 128, on zeroed buffers. A marked line has an error of that kind:
// both accesses of a race are marked, and the use of an unset value. The other kernels are right.
#define KERNEL(name) kernel void name(global int *data, global int *flags)
#define LOCAL get_local_id(0)
#define GROUP get_group_id(0)
#define ITEM get_global_id(0)
#define BARRIER work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define FLAG(i) ((global atomic_int *)flags + (i))
#define LOAD(p, order, scope) __opencl_atomic_load(p, __ATOMIC_##order, __OPENCL_MEMORY_SCOPE_##scope)
#define STORE(p, v, order, scope) __opencl_atomic_store(p, v, __ATOMIC_##order, __OPENCL_MEMORY_SCOPE_##scope)
#define ADD(p, v, order, scope) __opencl_atomic_fetch_add(p, v, __ATOMIC_##order, __OPENCL_MEMORY_SCOPE_##scope)
#define SWAP(p, v, order, scope) __opencl_atomic_exchange(p, v, __ATOMIC_##order, __OPENCL_MEMORY_SCOPE_##scope)

KERNEL(exchange_in_lds) {
  local int tile[128];
  tile[LOCAL] = ITEM;
  BARRIER;
  data[ITEM] = tile[127 - LOCAL];
}

KERNEL(exchange_without_barrier) {
  local int tile[128];
  tile[LOCAL] = ITEM; // race
  int x = tile[127 - LOCAL]; // race
  data[ITEM] = x;
}

KERNEL(reuse_too_soon) {
  local int tile[128];
  tile[LOCAL] = ITEM;
  BARRIER;
  int x = tile[127 - LOCAL]; // race
  tile[LOCAL] = x; // race
  BARRIER;
  data[ITEM] = tile[LOCAL ^ 1];
}

KERNEL(lockstep) {
  local volatile int tile[128];
  tile[LOCAL] = ITEM;
  data[ITEM] = tile[LOCAL ^ 31];
}

KERNEL(lockstep_of_64) {
  local volatile int tile[128];
  tile[LOCAL] = ITEM; // race in wave32
  int x = tile[LOCAL ^ 63]; // race in wave32
  data[ITEM] = x;
}

KERNEL(neighbouring_bytes) {
  local volatile char tile[128];
  int at = LOCAL % 32 * 4 + LOCAL / 32;
  tile[at] = LOCAL;
  ((global char *)data)[LOCAL * 8 + GROUP] = tile[at];
}

KERNEL(same_value) {
  local volatile int shared;
  shared = GROUP;
  flags[0] = 7;
  FENCE(ACQ_REL, "wavefront");
  data[ITEM] = shared + flags[data[ITEM]];
}

KERNEL(other_values_in_lds) {
  local volatile int shared;
  shared = LOCAL / 64; // race
}

KERNEL(other_values) {
  data[0] = GROUP == 5; // race
}

KERNEL(same_value_in_the_end) {
  if (ITEM == 0)
    data[flags[0]] = 1; // race
  BARRIER;
  if (ITEM % 512 == 0)
    data[flags[1]] = 2; // race
}

KERNEL(exchange_in_memory) {
  data[ITEM] = ITEM;
  BARRIER;
  flags[ITEM] = data[ITEM ^ 64];
}

KERNEL(barrier_between_groups) {
  data[ITEM] = ITEM; // race
  BARRIER;
  int x = data[ITEM ^ 128]; // race
  flags[ITEM] = x;
}

KERNEL(sum_by_atomics) { atomic_add(data, 1); }

KERNEL(cleared_by_one_group) {
  if (ITEM == 0)
    data[0] = 0; // race
  BARRIER;
  atomic_add(data, 1); // race
}

KERNEL(counter_cleared_without_barrier) {
  local int count;
  if (LOCAL == 0)
    count = 0; // race
  int mine = atomic_inc(&count); // race
  data[ITEM] = mine;
}

KERNEL(sum_by_exchange) {
  int guess, seen = data[LOCAL % 2];
  do {
    guess = seen;
    seen = atomic_cmpxchg(data + LOCAL % 2, guess, guess + 3);
  } while (seen != guess);
}

KERNEL(message) {
  if (GROUP == 0) {
    data[LOCAL] = LOCAL;
    BARRIER;
    if (LOCAL == 0)
      STORE(FLAG(0), 1, RELEASE, DEVICE);
  } else {
    while (LOCAL == 0 && !LOAD(FLAG(0), ACQUIRE, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    BARRIER;
    data[ITEM] = data[LOCAL];
  }
}

KERNEL(message_without_acquire) {
  if (ITEM < 32) {
    data[LOCAL] = LOCAL; // race
    STORE(FLAG(0), 1, RELEASE, DEVICE);
  } else if (GROUP == 1) {
    while (!LOAD(FLAG(0), RELAXED, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    FENCE(ACQUIRE, "workgroup");
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(message_after_its_flag) {
  if (ITEM < 32) {
    STORE(FLAG(0), 1, RELEASE, DEVICE);
    FENCE(ACQ_REL, "agent");
    data[LOCAL] = LOCAL; // race
    FENCE(ACQ_REL, "wavefront"); // or both stores are one, with no line
  } else if (GROUP == 1) {
    while (!LOAD(FLAG(0), ACQUIRE, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(message_without_release) {
  if (ITEM < 32) {
    data[LOCAL] = LOCAL; // race
    FENCE(RELEASE, "wavefront");
    STORE(FLAG(0), 1, RELAXED, DEVICE);
  } else if (GROUP == 1) {
    while (!LOAD(FLAG(0), ACQUIRE, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(last_group_sums) {
  local int last;
  if (LOCAL == 0) {
    data[GROUP] = GROUP;
    last = ADD(FLAG(0), 1, ACQ_REL, DEVICE) == 7;
  }
  BARRIER;
  if (last && LOCAL >= 120)
    data[LOCAL] = data[LOCAL - 120];
  if (last && LOCAL == 0)
    flags[0] = 0;
}

KERNEL(lock) {
  if (LOCAL % 64 == 0) {
    while (SWAP(FLAG(0), 1, ACQUIRE, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    data[LOCAL % 64] += 1;
    STORE(FLAG(0), 0, RELEASE, DEVICE);
  }
}

KERNEL(message_in_lds) {
  local int tile[32];
  local atomic_int ready;
  if (LOCAL == 0)
    STORE(&ready, 0, RELAXED, WORK_GROUP);
  BARRIER;
  if (LOCAL / 32 == GROUP % 2 * 3) {
    tile[LOCAL % 32] = data[ITEM] = ITEM;
    STORE(&ready, 1, RELEASE, WORK_GROUP);
  }
  while (!LOAD(&ready, ACQUIRE, WORK_GROUP))
    __builtin_amdgcn_s_sleep(1);
  flags[ITEM] = tile[LOCAL % 32] + data[GROUP * 128 + GROUP % 2 * 96 + LOCAL % 32];
}

KERNEL(unset_is_stored) {
  local volatile int tile[128];
  if (LOCAL < 100)
    tile[LOCAL] = 1;
  BARRIER;
  int x = tile[127 - LOCAL] + 5;
  data[ITEM] = x; // unset memory
}

KERNEL(unset_is_an_address) {
  local volatile int tile[128];
  if (LOCAL)
    tile[LOCAL] = 1;
  BARRIER;
  int at = tile[127 - LOCAL] & 63;
  int x = data[at]; // unset memory
  flags[ITEM] = x;
}

KERNEL(padding_is_thrown_away) {
  local volatile int tile[128], copy[128];
  if (LOCAL < 100)
    tile[LOCAL] = 1;
  BARRIER;
  copy[LOCAL] = tile[127 - LOCAL];
  int x = copy[LOCAL];
  data[ITEM] = LOCAL >= 28 ? x : 0;
}

KERNEL(unset_scratch) {
  volatile int own[40];
  for (int i = 0; i < 39; i++)
    own[i] = i;
  flags[ITEM] = own[LOCAL % 39];
  int x = own[LOCAL % 40];
  data[ITEM] = x; // unset memory
}

global int table[100], neighbour[100];

KERNEL(variables) {
  if (ITEM < 100)
    neighbour[ITEM] = table[ITEM]++;
}

KERNEL(past_a_variable) {
  if (ITEM <= 100)
    table[ITEM] = 1; // out of bounds
}
