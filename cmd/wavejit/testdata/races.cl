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

KERNEL(input_that_the_last_group_writes) {
  int sum = 0;
  for (int i = 0; i < 300; i++)
    sum += flags[(LOCAL / 4 * 29 + i * 37) % 250 * 4 + LOCAL % 4]; // race
  data[ITEM] = sum;
  BARRIER;
  if (ITEM == 1023)
    flags[999] = sum; // race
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

KERNEL(relaxed_stores) {
  STORE(FLAG(0), ITEM, RELAXED, DEVICE);
  __opencl_atomic_store(FLAG(1), ITEM, memory_order_relaxed, memory_scope_device);
  ADD(FLAG(1), 1, RELAXED, DEVICE);
  data[ITEM] = LOAD(FLAG(0), RELAXED, DEVICE);
}

KERNEL(relaxed_in_lds) {
  local atomic_int best;
  __opencl_atomic_store(&best, LOCAL, memory_order_relaxed, memory_scope_work_group);
  ADD(&best, 1, RELAXED, WORK_GROUP);
  data[ITEM] = __opencl_atomic_load(&best, memory_order_relaxed, memory_scope_work_group);
}

KERNEL(relaxed_within_a_group) {
  STORE(FLAG(GROUP), LOCAL, RELAXED, WORK_GROUP);
  FENCE(ACQ_REL, "wavefront");
  data[ITEM] = LOAD(FLAG(GROUP + LOCAL / 128), RELAXED, WORK_GROUP);
}

KERNEL(atomic_store_and_plain_load) {
  if (ITEM == 0)
    STORE(FLAG(0), 1, RELAXED, DEVICE); // race
  int x = flags[LOCAL % 2]; // race
  data[ITEM] = x;
}

// Each pair differs only in which side the host is likely to run first.
KERNEL(first_wave_fills_before_a_ticket) {
  local int tile[32], count;
  count = 0;
  BARRIER;
  if (LOCAL < 32)
    tile[LOCAL] = ITEM; // race
  int ticket = ADD((local atomic_int *)&count, 1, ACQ_REL, WORK_GROUP);
  int x = tile[LOCAL % 32]; // race
  data[GROUP * 128 + ticket] = x;
}

KERNEL(last_wave_fills_before_a_ticket) {
  local int tile[32], count;
  count = 0;
  BARRIER;
  if (LOCAL >= 96)
    tile[LOCAL % 32] = ITEM; // race
  int ticket = ADD((local atomic_int *)&count, 1, ACQ_REL, WORK_GROUP);
  int x = tile[LOCAL % 32]; // race
  data[GROUP * 128 + ticket] = x;
}

KERNEL(first_group_fills_before_a_ticket) {
  if (ITEM == 0)
    flags[64] = 1; // race
  int ticket = ADD(FLAG(0), 1, ACQ_REL, DEVICE);
  int x = flags[64 + LOCAL % 2]; // race
  data[ticket] = x;
}

KERNEL(last_group_fills_before_a_ticket) {
  if (ITEM == 1023)
    flags[64] = 1; // race
  int ticket = ADD(FLAG(0), 1, ACQ_REL, DEVICE);
  int x = flags[64 + LOCAL % 2]; // race
  data[ticket] = x;
}

KERNEL(last_wave_sums) {
  local int tile[4], count;
  count = 0;
  BARRIER;
  if (LOCAL % 32 == 0) {
    tile[LOCAL / 32] = ITEM;
    if (ADD((local atomic_int *)&count, 1, ACQ_REL, WORK_GROUP) == 3)
      data[GROUP] = tile[0] + tile[1] + tile[2] + tile[3];
  }
}

#define AWAIT(p, n) while (LOAD(p, ACQUIRE, DEVICE) < (n)) __builtin_amdgcn_s_sleep(1)

KERNEL(waits_for_the_wrong_flag) {
  if (LOCAL == 0 && GROUP < 2) {
    data[GROUP] = 1; // race
    STORE(FLAG(GROUP), 1, RELEASE, DEVICE);
  } else if (LOCAL < 2 && GROUP == 2) {
    AWAIT(FLAG(0), 1);
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(flags_in_a_chain) {
  if (LOCAL < 8) {
    if (GROUP > 0)
      AWAIT(FLAG(GROUP - 1), 1);
    data[GROUP * 8 + LOCAL] = LOCAL < GROUP ? data[LOCAL * 8] + 1 : 1;
    STORE(FLAG(GROUP), 1, RELEASE, DEVICE);
  }
}

KERNEL(two_locks_for_one_counter) {
  if (LOCAL == 0) {
    while (SWAP(FLAG(GROUP % 2), 1, ACQUIRE, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    data[LOCAL] += 1; // race
    STORE(FLAG(GROUP % 2), 0, RELEASE, DEVICE);
  }
}

KERNEL(release_of_another_flag) {
  if (ITEM < 32) {
    data[LOCAL] = LOCAL; // race
    FENCE(RELEASE, "wavefront");
    STORE(FLAG(0), 1, RELAXED, DEVICE);
    STORE(FLAG(64), 1, RELEASE, DEVICE);
  } else if (GROUP == 1) {
    AWAIT(FLAG(0), 1);
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(acquire_of_another_flag) {
  if (ITEM < 32) {
    data[LOCAL] = LOCAL; // race
    STORE(FLAG(0), 1, RELEASE, DEVICE);
  } else if (GROUP == 1 && !LOAD(FLAG(64), ACQUIRE, DEVICE)) {
    while (!LOAD(FLAG(0), RELAXED, DEVICE))
      __builtin_amdgcn_s_sleep(1);
    FENCE(ACQUIRE, "wavefront");
    int x = data[LOCAL]; // race
    data[ITEM] = x;
  }
}

KERNEL(all_but_the_last_group_sum) {
  if (LOCAL < 8) {
    data[GROUP * 8 + LOCAL] = 1; // race
    if (__builtin_amdgcn_readfirstlane(ADD(FLAG(0), 1, ACQ_REL, DEVICE)) != 56) {
      int x = data[(GROUP ^ 1) * 8 + LOCAL]; // race
      data[ITEM + 64] = x;
    }
  }
}

KERNEL(last_wave_signals_for_its_group) {
  local int count;
  count = 0;
  BARRIER;
  if (GROUP == 0 && LOCAL % 32 == 0) {
    data[LOCAL] = 1;
    if (ADD((local atomic_int *)&count, 1, ACQ_REL, WORK_GROUP) == 3)
      STORE(FLAG(0), 1, RELEASE, DEVICE);
  } else if (GROUP == 1) {
    AWAIT(FLAG(0), 1);
    data[ITEM] = data[LOCAL];
  }
}

#define MEET(round) BARRIER; if (LOCAL == 0) { ADD(FLAG(0), 1, RELEASE, DEVICE); AWAIT(FLAG(0), 8 * (round)); } BARRIER

KERNEL(grid_meets_twice_a_round) {
  for (int round = 0; round < 2; round++) {
    int x = data[(ITEM + 128) % 1024];
    MEET(2 * round + 1);
    data[ITEM] = x + 1;
    MEET(2 * round + 2);
  }
}

KERNEL(grid_meets_once_a_round) {
  MEET(1);
  int x = data[(ITEM + 128) % 1024]; // race
  BARRIER;
  data[ITEM] = x + 1; // race
  MEET(2);
}

KERNEL(one_fence_before_counting) {
  local int last;
  if (LOCAL == 0) {
    data[GROUP] = GROUP;
    FENCE(SEQ_CST, "agent");
    last = ADD(FLAG(0), 1, RELAXED, DEVICE) == 7;
  }
  BARRIER;
  if (last && LOCAL >= 120)
    data[LOCAL] = data[LOCAL - 120];
}

KERNEL(counting_with_a_release_alone) {
  local int last;
  if (LOCAL == 0) {
    data[GROUP] = GROUP; // race
    last = ADD(FLAG(0), 1, RELEASE, DEVICE) == 7;
  }
  BARRIER;
  if (last && LOCAL >= 120) {
    int x = data[LOCAL - 120]; // race
    data[LOCAL] = x;
  }
}

KERNEL(groups_take_turns) {
  for (int mine = GROUP; LOCAL == 0 && mine < 24; mine += 8) {
    AWAIT(FLAG(0), mine);
    data[LOCAL] += 1;
    ADD(FLAG(0), 1, RELEASE, DEVICE);
  }
}

KERNEL(ticket_lock_in_one_word) {
  for (int round = 0; LOCAL == 0 && round < 3; round++) {
    int ticket = ADD(FLAG(0), 0x10000, RELAXED, DEVICE) >> 16;
    while ((LOAD(FLAG(0), ACQUIRE, DEVICE) & 0xffff) != ticket)
      __builtin_amdgcn_s_sleep(1);
    data[LOCAL] += 1;
    ADD(FLAG(0), 1, RELEASE, DEVICE);
  }
}

KERNEL(flag_is_passed_back) {
  global volatile int *turn = flags;
  for (int mine = GROUP; LOCAL == 0 && mine < 16; mine += 8) {
    while (*turn != mine)
      __builtin_amdgcn_s_sleep(1);
    *turn = mine + 1;
  }
}

KERNEL(sum_by_atomics_of_a_group) { ADD(FLAG(0), 1, RELAXED, WORK_GROUP); } // race on RDNA 4

KERNEL(one_fence_before_a_barrier) {
  data[ITEM] = ITEM;
  FENCE(SEQ_CST, "workgroup");
  __builtin_amdgcn_s_barrier();
  FENCE(ACQ_REL, "wavefront");
  flags[ITEM] = data[ITEM ^ 64];
}

KERNEL(barrier_for_lds_alone) {
  data[ITEM] = ITEM; // race on RDNA
  FENCE(ACQ_REL, "wavefront");
  __builtin_amdgcn_s_barrier();
  FENCE(ACQ_REL, "wavefront");
  int x = data[ITEM ^ 64]; // race on RDNA
  flags[ITEM] = x;
}
