# Routines as a C compiler would write them: 64-byte frames, saved registers, calls through
# pointers, jump tables, and no division.
#
# Each takes two buffers in s0 and s1, a size in s2 and the checksum so far in s3, and returns a
# number in s0. Each ends whatever the buffers hold. The includer defines `function`, `console`,
# `shared`, `threads`, `pitch` and `node_bytes`.

.macro enter bytes=64
        add_i sp, sp, -\bytes
        store_32 s24, 60(sp); store_32 s25, 56(sp); store_32 s26, 52(sp); store_32 s27, 48(sp)
        store_32 ra, 44(sp)
.endm

.macro leave bytes=64
        load_32 ra, 44(sp)
        load_32 s27, 48(sp); load_32 s26, 52(sp); load_32 s25, 56(sp); load_32 s24, 60(sp)
        add_i sp, sp, \bytes
        ret
.endm

# Advances the state at s0.
function random
        load_32 s1, (s0); li s2, 1103515245; mull_i s1, s1, s2; add_i s1, s1, 1235
        store_32 s1, (s0); shr s0, s1, 13; xor s0, s0, s1
        ret

function fill
        enter
        move s24, s0; move s25, s2; store_32 s3, 8(sp)
1:      lea s0, 8(sp); call random
        store_32 s0, (s24); add_i s24, s24, 4; add_i s25, s25, -1; bnz s25, 1b
        leave

function insertion_sort
        move s4, 1
1:      shl s5, s4, 2; add_i s5, s5, s0; load_32 s6, (s5)
2:      load_32 s7, -4(s5); cmple_i s8, s7, s6; bnz s8, 3f
        store_32 s7, (s5); add_i s5, s5, -4; cmpne_i s8, s5, s0; bnz s8, 2b
3:      store_32 s6, (s5); add_i s4, s4, 1; cmplt_i s8, s4, s2; bnz s8, 1b
        load_32 s0, (s0)
        ret

function is_less
        load_32 s0, (s0); load_32 s1, (s1); cmplt_u s0, s0, s1
        ret

function quicksort
        enter
        store_32 s0, 8(sp); store_32 s2, 12(sp); call fill
        load_32 s0, 8(sp); load_32 s2, 12(sp)
        shl s1, s2, 2; add_i s1, s1, s0; add_i s1, s1, -4; lea s2, is_less
        call sort_range
        load_32 s0, 8(sp); load_32 s0, 4(s0)
        leave

# From s0 to s1 inclusive, by the comparison in s2.
function sort_range
        cmplt_u s3, s0, s1; bnz s3, 1f
        ret
1:      enter
        store_32 s0, 8(sp); move s24, s0; move s25, s0; move s26, s1; move s27, s2
2:      move s0, s25; move s1, s26; call s27; bz s0, 3f
        load_32 s0, (s24); load_32 s1, (s25); store_32 s1, (s24); store_32 s0, (s25)
        add_i s24, s24, 4
3:      add_i s25, s25, 4; cmplt_u s0, s25, s26; bnz s0, 2b
        load_32 s0, (s24); load_32 s1, (s26); store_32 s1, (s24); store_32 s0, (s26)
        load_32 s0, 8(sp); add_i s1, s24, -4; move s2, s27; call sort_range
        add_i s0, s24, 4; move s1, s26; move s2, s27; call sort_range
        leave

function fibonacci
        clz s0, s2; move s1, 35; sub_i s0, s1, s0
1:      cmpgt_i s1, s0, 1; bnz s1, 2f
        ret
2:      add_i sp, sp, -64; store_32 s24, 60(sp); store_32 s25, 56(sp); store_32 ra, 52(sp)
        move s24, s0; add_i s0, s0, -1; call 1b
        move s25, s0; add_i s0, s24, -2; call 1b
        add_i s0, s0, s25
        load_32 ra, 52(sp); load_32 s25, 56(sp); load_32 s24, 60(sp); add_i sp, sp, 64
        ret

# Makes a string, copies it to an odd address, and compares the two.
function strings
        move s4, s0; add_i s5, s0, s2; add_i s1, s1, 3
1:      load_u8 s6, (s4); xor s6, s6, s3; or s6, s6, 32; store_8 s6, (s4)
        add_i s4, s4, 1; cmpne_i s6, s4, s5; bnz s6, 1b
        store_8 s6, (s4); move s4, s0; move s5, s1
2:      load_u8 s6, (s4); store_8 s6, (s5); add_i s4, s4, 1; add_i s5, s5, 1; bnz s6, 2b
3:      load_s8 s6, (s0); load_s8 s7, (s1); bz s6, 4f
        add_i s0, s0, 1; add_i s1, s1, 1; add_i s3, s3, s7; cmpeq_i s6, s6, s7; bnz s6, 3b
4:      move s0, s3
        ret

function crc
        li s7, 0xedb88320
1:      load_u8 s4, (s0); xor s3, s3, s4; move s5, 8
2:      and s6, s3, 1; shr s3, s3, 1; bz s6, 3f
        xor s3, s3, s7
3:      add_i s5, s5, -1; bnz s5, 2b
        add_i s0, s0, 1; add_i s2, s2, -1; bnz s2, 1b
        move s0, s3
        ret

function histogram
1:      load_u8 s4, (s0); add_i s3, s3, s4; mull_i s3, s3, 31; and s4, s3, 2046; add_i s4, s4, s1
        load_u16 s5, (s4); add_i s5, s5, 1; store_16 s5, (s4)
        add_i s0, s0, 1; add_i s2, s2, -1; bnz s2, 1b
        move s0, s5
        ret

function sieve
        shl s2, s2, 2; move s4, 2; move s7, 1
1:      add_i s5, s0, s4; load_u8 s6, (s5); and s6, s6, 1; bnz s6, 3f
        add_i s3, s3, s4; mull_i s5, s4, s4
2:      cmpge_i s6, s5, s2; bnz s6, 3f
        add_i s6, s0, s5; store_8 s7, (s6); add_i s5, s5, s4; b 2b
3:      add_i s4, s4, 1; cmplt_i s6, s4, s2; bnz s6, 1b
        move s0, s3
        ret

# Builds a search tree of random keys, and walks it.
function tree
        enter
        move s24, s0; move s25, s2; move s26, 0; store_32 s3, 8(sp); store_32 s26, 12(sp)
1:      lea s0, 8(sp); call random
        store_32 s0, (s24); store_32 s26, 4(s24); store_32 s26, 8(s24); lea s1, 12(sp)
2:      load_32 s2, (s1); bz s2, 3f
        load_32 s3, (s2); add_i s1, s2, 4; cmplt_i s3, s0, s3; bnz s3, 2b
        add_i s1, s2, 8; b 2b
3:      store_32 s24, (s1); add_i s24, s24, node_bytes; add_i s25, s25, -1; bnz s25, 1b
        load_32 s0, 12(sp); call walk
        leave

function walk
        bnz s0, 1f
        ret
1:      add_i sp, sp, -64; store_32 s24, 60(sp); store_32 s25, 56(sp); store_32 ra, 52(sp)
        move s24, s0; load_32 s0, 4(s24); call walk
        move s25, s0; load_32 s0, 8(s24); call walk
        load_32 s1, (s24); mull_i s0, s0, 3; add_i s0, s0, s1; xor s0, s0, s25
        load_32 ra, 52(sp); load_32 s25, 56(sp); load_32 s24, 60(sp); add_i sp, sp, 64
        ret

# Links nodes, then reverses the list three times.
function list
        move s4, 0
1:      store_32 s4, (s0); move s4, s0; add_i s0, s0, node_bytes; add_i s2, s2, -1; bnz s2, 1b
        move s2, 3
2:      move s5, 0
3:      load_32 s6, (s4); load_32 s7, 4(s4); store_32 s5, (s4); add_i s3, s3, s7
        move s5, s4; move s4, s6; bnz s4, 3b
        move s4, s5; add_i s2, s2, -1; bnz s2, 2b
        move s0, s3
        ret

# Matrices have eight rows, `pitch` bytes apart.
function transpose
        move s4, 0
1:      and s5, s4, 7; shr s6, s4, 3; and s6, s6, 7
        mull_i s7, s5, pitch; shl s8, s6, 2; add_i s7, s7, s8; add_i s7, s7, s0; load_32 s7, (s7)
        mull_i s8, s6, pitch; shl s9, s5, 2; add_i s8, s8, s9; add_i s8, s8, s1
        add_i s3, s3, s7; store_32 s3, (s8)
        add_i s4, s4, 1; cmplt_i s5, s4, s2; bnz s5, 1b
        move s0, s3
        ret

function multiply
1:      and s4, s2, 63; shl s4, s4, 2; add_i s4, s4, s0; move s5, s1; move s6, 8
2:      load_32 s7, (s4); load_32 s8, (s5); add_i s4, s4, pitch; add_i s5, s5, 4; add_i s6, s6, -1
        mull_i s7, s7, s8; add_i s3, s3, s7; bnz s6, 2b
        and s4, s2, 7; shl s4, s4, 2; add_i s4, s4, s5; store_32 s3, (s4)
        add_i s2, s2, -1; bnz s2, 1b
        move s0, s3
        ret

# Runs the first buffer as the code of an accumulator machine.
function interpret
        lea s7, 9f; add_i s2, s2, s0
1:      cmpeq_i s4, s0, s2; bnz s4, 8f
        load_u8 s4, (s0); add_i s0, s0, 1; xor s4, s4, s3; and s5, s4, 252; add_i s5, s5, s1
        and s6, s4, 3; shl s6, s6, 2; add_i s6, s6, s7; load_32 s6, (s6); b s6
2:      load_32 s6, (s5); add_i s3, s3, s6; add_i s3, s3, 1; b 1b
3:      store_32 s3, (s5); shr s6, s3, 3; xor s3, s3, s6; b 1b
4:      mull_i s3, s3, 77; shr s3, s3, 2; b 1b
5:      load_s16 s6, 2(s5); sub_i s3, s6, s3; shr s3, s3, 1; b 1b
8:      move s0, s3
        ret
9:      .long 2b, 3b, 4b, 5b

# Gives the quotient in s0 and the remainder in s1.
function divide
        move s2, 0; cmplt_u s3, s0, s1; bnz s3, 3f
        clz s3, s1; clz s4, s0; sub_i s3, s3, s4; shl s1, s1, s3
1:      shl s2, s2, 1; cmplt_u s4, s0, s1; bnz s4, 2f
        sub_i s0, s0, s1; or s2, s2, 1
2:      shr s1, s1, 1; add_i s3, s3, -1; cmpge_i s4, s3, 0; bnz s4, 1b
3:      move s1, s0; move s0, s2
        ret

function put_character
        li s1, console
1:      load_32 s2, -8(s1); and s2, s2, 1; bz s2, 1b
        store_32 s0, (s1)
        ret

function print
        enter 128
        and s24, s3, 8191; lea s25, 64(sp); move s26, s25
1:      move s0, s24; move s1, 10; call divide
        add_i s1, s1, '0'; store_8 s1, (s25); add_i s25, s25, 1; move s24, s0; bnz s0, 1b
2:      add_i s25, s25, -1; load_u8 s0, (s25); call put_character
        cmpne_i s0, s25, s26; bnz s0, 2b
        leave 128

function polynomial
        li s4, 0x3f400000; move s5, 0
1:      load_s8 s6, (s0); itof s6, s6; mul_f s5, s5, s4; add_f s5, s5, s6
        cmpgt_f s6, s5, s4; bz s6, 2f
        store_32 s5, (s1); add_i s1, s1, 4
2:      add_i s0, s0, 1; add_i s2, s2, -1; bnz s2, 1b
        ftoi s0, s5
        ret

function copy_blocks
        and s0, s0, -64; and s1, s1, -64; move v1, s3
1:      load_v v0, (s0); add_i v1, v1, v0; store_v v1, (s1)
        add_i s0, s0, 64; add_i s1, s1, 64; add_i s2, s2, -1; bnz s2, 1b
        getlane s0, v1, 5
        ret

function clear_words
1:      store_32 s3, (s0); store_32 s2, 4(s0); add_i s0, s0, 8; add_i s2, s2, -1; bnz s2, 1b
        move s0, s3
        ret

# A loop without optimisation, whose variables all live in the frame.
function unoptimised
        add_i sp, sp, -64; store_32 s0, 60(sp); store_32 s2, 56(sp); store_32 s3, 52(sp)
        move s0, 0; store_32 s0, 48(sp)
1:      load_32 s0, 48(sp); load_32 s1, 56(sp); cmpge_i s0, s0, s1; bnz s0, 2f
        load_32 s0, 60(sp); load_32 s1, 48(sp); shl s1, s1, 2; add_i s0, s0, s1; load_32 s0, (s0)
        load_32 s1, 52(sp); add_i s0, s0, s1; store_32 s0, 52(sp)
        load_32 s0, 48(sp); add_i s0, s0, 1; store_32 s0, 48(sp); b 1b
2:      load_32 s0, 52(sp); add_i sp, sp, 64
        ret

# Adds to a common total under a spin lock.
function locked_add
        li s4, shared + 64
1:      load_sync s5, (s4); bnz s5, 1b
        move s5, 1; store_sync s5, (s4); bz s5, 1b
        load_32 s5, 64(s4); add_i s5, s5, s3; store_32 s5, 64(s4); membar
        move s0, 0; store_32 s0, (s4)
        ret

# Adds 1 to the word at s4, and gives the sum in s0.
function count
1:      load_sync s0, (s4); add_i s0, s0, 1; move s5, s0; store_sync s5, (s4); bz s5, 1b
        ret

function barrier
        enter
        li s4, shared + 192; load_32 s24, 64(s4); call count
        cmpeq_i s0, s0, threads; bz s0, 1f
        move s0, 0; store_32 s0, (s4); add_i s0, s24, 1; store_32 s0, 64(s4)
1:      load_32 s0, 64(s4); cmpeq_i s0, s0, s24; bnz s0, 1b
        leave
