# Rows have 400 bytes, so row k of b begins 4 (k mod 4) lanes into a line. Each of those four phases
# has its own sum, v4 to v7, which stays rotated until the end: no term needs a shuffle.

# Adds up all 100 terms. A wavefront of four columns never needs a second line.
.macro terms is_wide
    .set k, 0
    .rept 25
        load_v v0, -768(s11)
      .if \is_wide
        load_v v1, -320(s11); load_v v2, 64(s11); load_v v3, 448(s11)
      .else
        load_v v1, -384(s11); load_v v2, (s11); load_v v3, 384(s11)
      .endif
        load_32 s16, 4 * k(s10); load_32 s17, 4 * k + 4(s10)
        load_32 s18, 4 * k + 8(s10); load_32 s19, 4 * k + 12(s10)
      .if \is_wide
        load_v_mask v1, s20, -384(s11); load_v_mask v2, s21, (s11); load_v_mask v3, s22, 384(s11)
      .endif
      .if k < 96
        add_i s11, s11, 1600
      .endif
      .if k > 4
        accumulate
      .endif
      .if k == 0
        mull_i v4, v0, s16; mull_i v5, v1, s17; mull_i v6, v2, s18; mull_i v7, v3, s19
      .else
        mull_i v12, v0, s16; mull_i v13, v1, s17; mull_i v14, v2, s18; mull_i v15, v3, s19
      .endif
      .set k, k + 4
    .endr
.endm

.macro accumulate
        add_i v4, v4, v12; add_i v5, v5, v13; add_i v6, v6, v14; add_i v7, v7, v15
.endm

# Turns the sums to where their columns lie in the lines of c, and stores the first line.
.macro store
        shr s9, s12, 2; and s12, s12, -64; and s9, s9, 15
        accumulate
        sub_i v0, v31, s9; sub_i v1, v28, s9; sub_i v2, v29, s9; sub_i v3, v30, s9; shl s8, s8, s9
        shuffle v4, v4, v0; shuffle v5, v5, v1; shuffle v6, v6, v2; shuffle v7, v7, v3
        add_i v4, v4, v5; add_i v6, v6, v7; add_i v4, v4, v6
        store_v_mask v4, s8, (s12)
.endm

        begin
        argument s25, 0; argument s24, 1; argument s23, 2
        add_i s24, s24, 768; move s20, -16; move s21, -256; move s22, -4096
        add_i v28, v31, 4; add_i v29, v31, 8; add_i v30, v31, 12
next:   load_32 s8, NEXT_WAVEFRONT(s27); bz s8, done
        load_32 s9, ABSOLUTE_ID(s27); load_32 s10, ABSOLUTE_ID + 4(s27)
        mull_i s10, s10, 400; shl s9, s9, 2; shr s13, s8, 4
        add_i s11, s24, s9; add_i s12, s23, s9; add_i s12, s12, s10; add_i s10, s25, s10
        bz s13, narrow
        terms 1
        store
        bz s9, next
        shr s8, s8, 16; store_v_mask v4, s8, 64(s12); b next
narrow: terms 0
        store
        b next
done:   end
