# The matrices begin at lines, the line after b may be read, and the depth and the number of columns
# are multiples of 4. Every fourth row of b then begins at the same place in a line, so four sums
# are kept as the words lie, and each is rotated into place once.

# The line of row `k` of b, the words that come from it, and the rotation.
.macro phase k, line, mask, rotation
        mull_i s2, s7, \k
        and \line, s2, -64
        add_i \line, \line, s4
        shr s2, s2, 2
        and s2, s2, 15
        move \mask, -1
        shl \mask, \mask, s2
        add_i \rotation, v0, s2
.endm

        pointer s3, 0
        pointer s4, 8
        pointer s5, 16
        lane_numbers v0
        load_32 s6, 24(s1)
        load_32 s7, 28(s1)
        shl s6, s6, 2                   # bytes in a row of a
        shl s7, s7, 2                   # and of b
        shl s8, s7, 2
        phase 1, s9, s12, v21
        phase 2, s10, s13, v22
        phase 3, s11, s14, v23
        next_wavefront begin

begin:  load_32 s15, ID_Y(s0)
        load_32 s16, ID_X(s0)
        mull_i s17, s15, s6
        mull_i s15, s15, s7
        move v1, 0
        move v2, 0
        move v3, 0
        move v4, 0
        shl s16, s16, 2
        add_i s17, s17, s3
        add_i s19, s4, s16
        add_i s20, s9, s16
        add_i s21, s10, s16
        add_i s22, s11, s16
        add_i s18, s17, s6
        add_i s15, s15, s16

terms:  load_v v6, 64(s20)
        load_v v7, 64(s21)
        load_v v8, 64(s22)
        load_v v5, (s19)
        load_32 s23, (s17)
        load_32 s24, 4(s17)
        load_v_mask v6, s12, (s20)
        load_v_mask v7, s13, (s21)
        load_v_mask v8, s14, (s22)
        load_32 s25, 8(s17)
        load_32 s26, 12(s17)
        add_i s17, s17, 16
        mull_i v5, v5, s23
        mull_i v6, v6, s24
        mull_i v7, v7, s25
        mull_i v8, v8, s26
        add_i s19, s19, s8
        add_i s20, s20, s8
        add_i s21, s21, s8
        add_i s22, s22, s8
        cmpne_i s27, s17, s18
        add_i v1, v1, v5
        add_i v2, v2, v6
        add_i v3, v3, v7
        add_i v4, v4, v8
        bnz s27, terms

        shuffle v2, v2, v21
        shuffle v3, v3, v22
        shuffle v4, v4, v23
        add_i s15, s15, s5
        add_i v1, v1, v2
        add_i v3, v3, v4
        and s16, s15, 63
        xor s15, s15, s16
        shr s16, s16, 2
        add_i v1, v1, v3
        sub_i v2, v0, s16
        shl s2, s2, s16
        shuffle v1, v1, v2
        shr s16, s2, 16
        store_v_mask v1, s2, (s15)
        bz s16, 1f
        store_v_mask v1, s16, 64(s15)
1:      next_wavefront begin
