# A wavefront computes a tile of 8 rows and 32 columns, or the last 4 columns, so that each load of
# a serves two vectors and each load of b eight. Its x id is 16 times the tile's number in its row.
#
# Row r of the tile has its sums in v<r> and v1<r>. Rows have 400 bytes, so row k of any matrix
# begins 4 (k mod 4) lanes into a line.

# Brings row 4 j + `phase` of b into v8 and v9. `mask` has the lanes before its beginning.
.macro fetch is_wide, phase, mask, turn
        load_v v8, 384 * \phase - 896(s11)
    .if \is_wide
        load_v v9, 384 * \phase - 832(s11)
    .endif
    .if \phase && \is_wide
        move_mask v8, \mask, v9; load_v_mask v9, \mask, 384 * \phase - 768(s11)
        shuffle v8, v8, \turn; shuffle v9, v9, \turn
    .elseif \phase
        shuffle v8, v8, \turn
    .endif
.endm

# Adds a term to four rows.
.macro rows is_wide, phase, a, b, c, d
        load_32 s28, 400 * \a + 4 * \phase(s10); load_32 s29, 400 * \b + 4 * \phase(s10)
        load_32 s30, 400 * \c + 4 * \phase(s10); load_32 s31, 400 * \d + 4 * \phase(s10)
        mull_i v20, v8, s28; mull_i v21, v8, s29; mull_i v22, v8, s30; mull_i v23, v8, s31
    .if \is_wide
        mull_i v24, v9, s28; mull_i v25, v9, s29; mull_i v26, v9, s30; mull_i v27, v9, s31
    .endif
        add_i v\a, v\a, v20; add_i v\b, v\b, v21; add_i v\c, v\c, v22; add_i v\d, v\d, v23
    .if \is_wide
        add_i v1\a, v1\a, v24; add_i v1\b, v1\b, v25; add_i v1\c, v1\c, v26; add_i v1\d, v1\d, v27
    .endif
.endm

.macro term is_wide, phase, mask, turn
        fetch \is_wide, \phase, \mask, \turn
        rows \is_wide, \phase, 0, 1, 2, 3
        rows \is_wide, \phase, 4, 5, 6, 7
.endm

# Stores a row, given the lanes before its beginning and the turn that undoes its phase.
.macro store is_wide, row, mask, turn
        add_i s13, s12, 400 * \row / 64 * 64
    .if \row % 4 == 0 && \is_wide
        store_v v\row, (s13); store_v v1\row, 64(s13)
    .elseif \is_wide
        shuffle v8, v\row, \turn; shuffle v9, v1\row, \turn; xor s14, \mask, -1
        store_v_mask v8, s14, (s13); move_mask v8, s14, v9
        store_v v8, 64(s13); store_v_mask v9, \mask, 128(s13)
    .else
        shuffle v8, v\row, \turn; li s14, 15 << (\row % 4 * 4); store_v_mask v8, s14, (s13)
    .endif
.endm

.macro tile is_wide
1:      term \is_wide, 0, s0, v31; term \is_wide, 1, s20, v28
        term \is_wide, 2, s21, v29; term \is_wide, 3, s22, v30
        add_i s15, s15, -1; add_i s10, s10, 16; add_i s11, s11, 1600; bnz s15, 1b
        store \is_wide, 0, s0, v31; store \is_wide, 1, s20, v30
        store \is_wide, 2, s21, v29; store \is_wide, 3, s22, v28
        store \is_wide, 4, s0, v31; store \is_wide, 5, s20, v30
        store \is_wide, 6, s21, v29; store \is_wide, 7, s22, v28
        b next
.endm

        begin
        argument s25, 0; argument s24, 1; argument s23, 2
        add_i s24, s24, 896; move s20, 15; move s21, 255; move s22, 4095
        add_i v28, v31, 4; add_i v29, v31, 8; add_i v30, v31, 12
next:   load_32 s8, NEXT_WAVEFRONT(s27); bz s8, done
        load_32 s9, ABSOLUTE_ID(s27); load_32 s10, ABSOLUTE_ID + 4(s27)
        mull_i s10, s10, 8 * 400; cmpeq_i s13, s9, 48; shl s9, s9, 3; move s15, 25
    .irp row, 0, 1, 2, 3, 4, 5, 6, 7
        move v\row, 0; move v1\row, 0
    .endr
        add_i s11, s24, s9; add_i s12, s23, s9; add_i s12, s12, s10; add_i s10, s25, s10
        bnz s13, narrow
        tile 1
narrow: tile 0
done:   end
