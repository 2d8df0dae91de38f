//! Bodies for [`compile`](super::compile).

use hsa_runtime::Check::{self, Barrier, Bounds, Race, Uninitialized};

/// The kind of the one finding, its line in the body, its buffer, some of its words, and the body.
#[rustfmt::skip]
pub(super) const FAULTY: &[(Check, u32, &str, &str, &str)] = &[
    (Bounds, 1, "%a", "(63, 0, 0) reads 4 bytes at offset 256 of %a (256 bytes)", "ld_global_u32 $s3, [$d2 + 4];"),
    (Bounds, 1, "%b", "(0, 0, 0) writes 4 bytes at offset -4 of %b", "st_global_u32 1, [$d3 - 4];"),
    (Bounds, 1, "%a", "reads 4 bytes at offset 253", "ld_global_u32 $s3, [$d2 + 1];"),
    (Bounds, 1, "%a", "reads 16 bytes at offset 244", "ld_v4_global_u32 ($s3, $s4, $s5, $s6), [$d2];"),
    (Bounds, 1, "%b", "at offset 20000 of %b", "st_global_u8 1, [$d1 + 20000];"),
    (Bounds, 1, "%a", "atomically updates 4 bytes at offset 256", "atomicnoret_add_global_rlx_agent_u32 [$d0 + 256], 1;"),
    (Bounds, 1, "", "at address 0x10", "mov_b64 $d5, 16; st_global_u32 1, [$d5];"),
    (Bounds, 1, "%a", "at offset 256 of %a", "ld_u32 $s3, [$d2 + 4];"),
    (Bounds, 1, "&table", "(8, 0, 0) reads 4 bytes at offset 32 of &table", "cvt_u64_u32 $d5, $s2; ld_global_u32 $s3, [&table][$d5];"),
    (Bounds, 1, "%tile", "(31, 0, 0) writes 4 bytes at offset 128 of %tile", "st_group_u32 1, [%tile][$s2 + 4];"),
    (Bounds, 1, "group memory", "at offset 4000 of group memory", "st_group_u32 1, [$s2 + 4000];"),
    (Bounds, 1, "%own", "(4, 0, 0) reads 4 bytes at offset 16 of %own", "cmp_lt_b1_u32 $c1, $s1, 4; cbr_b1 $c1, @end; ld_private_u32 $s3, [%own][$s2];"),

    (Uninitialized, 1, "%tile", "no work-item of its group has written", "ld_group_u32 $s3, [%tile][$s2]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 2, "%tile", "(0, 0, 0) reads 4 bytes at offset 0", "cbr_b1 $c0, @wait; st_group_u32 1, [%tile][$s2];
        @wait: barrier; ld_group_u32 $s3, [%tile][$s2]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 2, "%tile", "reads 4 bytes", "st_group_u16 1, [%tile][$s2];
        ld_group_u32 $s3, [%tile][$s2]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 1, "%spare", "atomically updates", "atomicnoret_add_group_rlx_wg_u32 [%spare], 1;"),
    // The second group gets the memory that the first has written.
    (Uninitialized, 2, "%tile", "(32, 0, 0)", "cmp_ge_b1_u32 $c1, $s0, 32; cbr_b1 $c1, @read; st_group_u32 1, [%tile][$s2];
        @read: ld_group_u32 $s3, [%tile][$s2]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 2, "%own", "which it has not written", "st_private_u32 1, [%own];
        ld_private_u32 $s3, [%own][4]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 2, "%own", "(0, 0, 0)", "cbr_b1 $c0, @read; st_private_u32 1, [%own];
        @read: ld_private_u32 $s3, [%own]; st_global_u32 $s3, [$d2];"),
    (Uninitialized, 2, "private memory", "reads 4 bytes", "lda_private_u32 $s3, [%own]; stof_private_u64_u32 $d5, $s3;
        ld_u32 $s3, [$d5]; st_global_u32 $s3, [$d2];"),

    (Race, 1, "%a", "(1, 0, 0) writes 4 bytes at offset 0 of %a (256 bytes)\n  work-item (0, 0, 0) writes there", "st_global_u32 $s0, [$d0];"),
    (Race, 2, "%a", "(32, 0, 0)", "not_b1 $c1, $c0; cbr_b1 $c1, @end;
        st_global_u32 $s0, [$d0];"),
    (Race, 2, "%a", "reads there on line 8", "cbr_b1 $c0, @end; ld_global_u32 $s3, [$d2 - 4]; ld_global_u32 $s4, [$d2];
        st_global_u32 $s3, [$d2];"),
    (Race, 2, "%a", "reads there on line 8", "cbr_b1 $c0, @end; ld_global_u32 $s4, [$d2]; ld_global_u32 $s3, [$d2 - 4];
        st_global_u32 $s3, [$d2];"),
    (Race, 1, "%b", "writes 2 bytes at offset 1", "add_u64 $d5, $d1, $d4; st_global_u16 1, [$d5];"),
    (Race, 3, "%tile", "of group memory", "st_group_u32 0, [%tile][$s2]; barrier;
        st_group_u32 1, [%tile][$s2];
        xor_b32 $s3, $s2, 64; ld_group_u32 $s3, [%tile][$s3];"),
    // A barrier orders nothing between groups.
    (Race, 2, "%a", "nothing orders the two", "st_global_u32 1, [$d2]; barrier;
        xor_b64 $d5, $d4, 32; mad_u64 $d5, $d5, 4, $d0; ld_global_u32 $s3, [$d5];"),
    (Race, 2, "%a", "atomically updates", "atomicnoret_add_global_rlx_agent_u32 [$d0], 1;
        ld_global_u32 $s3, [$d0];"),
    (Race, 1, "%a", "(32, 0, 0) atomically updates", "atomicnoret_add_global_rlx_wg_u32 [$d0], 1;"),
    // A flag with no release, and one whose release has too small a scope.
    (Race, 3, "%a", "(32, 0, 0) reads", "cmp_eq_b1_u32 $c1, $s0, 32; cbr_b1 $c1, @wait; cmp_ne_b1_u32 $c1, $s0, 0; cbr_b1 $c1, @end;
        st_global_u32 1, [$d0]; atomicnoret_st_global_rlx_agent_b32 [$d1], 1; ret;
        @wait: atomic_ld_global_scacq_agent_b32 $s3, [$d1]; cmp_eq_b1_u32 $c1, $s3, 0; cbr_b1 $c1, @wait; ld_global_u32 $s3, [$d0];"),
    (Race, 3, "%a", "(32, 0, 0) reads", "cmp_eq_b1_u32 $c1, $s0, 32; cbr_b1 $c1, @wait; cmp_ne_b1_u32 $c1, $s0, 0; cbr_b1 $c1, @end;
        st_global_u32 1, [$d0]; memfence_screl_wg; atomicnoret_st_global_rlx_agent_b32 [$d1], 1; ret;
        @wait: atomic_ld_global_scacq_agent_b32 $s3, [$d1]; cmp_eq_b1_u32 $c1, $s3, 0; cbr_b1 $c1, @wait; ld_global_u32 $s3, [$d0];"),
    // Each group has a lock of its own.
    (Race, 3, "%a", "(32, 0, 0)", "not_b1 $c1, $c0; cbr_b1 $c1, @end;
        @lock: atomic_cas_global_scacq_agent_b32 $s3, [$d3], 0, 1; cmp_ne_b1_u32 $c1, $s3, 0; cbr_b1 $c1, @lock;
        st_global_u32 $s0, [$d0]; atomicnoret_st_global_screl_agent_b32 [$d3], 0;"),

    (Barrier, 2, "", "work-item (0, 0, 0) does not; 31 of the 32", "cbr_b1 $c0, @end;
        barrier;"),
    (Barrier, 2, "", "work-item (16, 0, 0) does not; 16 of the 32", "cmp_ge_b1_u32 $c1, $s1, 16; cbr_b1 $c1, @end;
        barrier;"),
    (Barrier, 2, "", "reaches the one on line 10 instead", "cmp_ge_b1_u32 $c1, $s1, 16; cbr_b1 $c1, @other;
        barrier; ret;
        @other: barrier;"),
    (Barrier, 2, "", "does not", "mov_b32 $s3, 0;
        @round: barrier; add_u32 $s3, $s3, 8; cmp_le_b1_u32 $c1, $s3, $s1; cbr_b1 $c1, @round;"),
];

#[rustfmt::skip]
pub(super) const CORRECT: &[&str] = &[
    // A guarded load, and neighbouring bytes.
    "cmp_eq_b1_u32 $c1, $s0, 63; cbr_b1 $c1, @end; ld_global_u32 $s3, [$d2 + 4]; add_u64 $d5, $d1, $d4; st_global_u8 $s3, [$d5];",
    // A reduction.
    "st_group_u32 $s0, [%tile][$s2]; mov_b32 $s3, 64;
    @round: barrier; cmp_ge_b1_u32 $c1, $s2, $s3; cbr_b1 $c1, @next; add_u32 $s4, $s2, $s3;
    ld_group_u32 $s4, [%tile][$s4]; ld_group_u32 $s5, [%tile][$s2]; add_u32 $s4, $s4, $s5; st_group_u32 $s4, [%tile][$s2];
    @next: shr_u32 $s3, $s3, 1; cmp_ge_b1_u32 $c1, $s3, 4; cbr_b1 $c1, @round;",
    // A loop of compare-and-swap that begins with a plain guess.
    "ld_global_u32 $s3, [$d0];
    @again: add_u32 $s4, $s3, 1; atomic_cas_global_rlx_agent_b32 $s5, [$d0], $s3, $s4;
    cmp_ne_b1_u32 $c1, $s5, $s3; mov_b32 $s3, $s5; cbr_b1 $c1, @again;",
    // One lock for all groups.
    "not_b1 $c1, $c0; cbr_b1 $c1, @end;
    @lock: atomic_cas_global_scacq_agent_b32 $s3, [$d1], 0, 1; cmp_ne_b1_u32 $c1, $s3, 0; cbr_b1 $c1, @lock;
    ld_global_u32 $s3, [$d0]; add_u32 $s3, $s3, 1; st_global_u32 $s3, [$d0]; atomicnoret_st_global_screl_agent_b32 [$d1], 0;",
    // The last group to finish reads what all have written.
    "st_global_u32 $s0, [$d2]; barrier; not_b1 $c1, $c0; cbr_b1 $c1, @told;
    memfence_screl_agent; atomic_add_global_rlx_agent_u32 $s3, [$d1], 1; memfence_scacq_agent; st_group_u32 $s3, [%spare];
    @told: barrier; ld_group_u32 $s3, [%spare]; cmp_eq_b1_u32 $c1, $s3, 0; cbr_b1 $c1, @end;
    xor_b64 $d5, $d4, 33; mad_u64 $d5, $d5, 4, $d0; ld_global_u32 $s3, [$d5];",
    // A wavefront barrier, and a fine-grained one.
    "st_group_u32 $s0, [%tile][$s2]; wavebarrier; xor_b32 $s3, $s2, 4; ld_group_u32 $s3, [%tile][$s3];",
    "not_b1 $c1, $c0; cbr_b1 $c1, @made; initfbar %fence; @made: barrier; joinfbar %fence; barrier;
    st_group_u32 $s0, [%tile][$s2]; waitfbar %fence; xor_b32 $s3, $s2, 64; ld_group_u32 $s3, [%tile][$s3];",
    // Flat addresses of private and group memory.
    "lda_private_u32 $s3, [%own]; stof_private_u64_u32 $d5, $s3; st_u32 1, [$d5 + 8]; ld_private_u32 $s3, [%own][8];
    lda_group_u32 $s3, [%tile][$s2]; stof_group_u64_u32 $d5, $s3; st_u32 1, [$d5]; ld_group_u32 $s3, [%tile][$s2];",
];
