# The three filters: `small` and `large` say which blurs are wanted, and both give their difference.
#
# Sixteen pixels are four words, and need one more on either side. Each of those six words gets two
# lanes, one for its even and one for its odd pixels, in fields of 16 bits. The columns are summed
# first. A table leads to code for the wavefront's quarter of its line.

.set radius, 1 + large
.set NONE, 0; .set LEFT, 1; .set RIGHT, 2

# Loads the line of row y + `dy`, with the one word that it needs of a neighbour.
.macro row vector, dy, quarter, edge, is_border
    .set offset, 512 * \dy - 16 * \quarter
    .set beside, (\edge == NONE) & (64 * ((\quarter == 0) - (\quarter == 3)))
    .if \is_border
        add_i s12, s10, \dy; cmplt_u s12, s12, 512; bnz s12, 1f
        ashr s12, s10, 8; mull_i s12, s12, 511; b 2f
1:      add_i s12, s10, \dy
2:      sub_i s12, s12, s10; shl s12, s12, 9; add_i s12, s12, s14
        line \vector, s12, -16 * \quarter
    .elseif beside && offset < -512
        line \vector, s12, offset + 1024
    .elseif beside && offset >= 512
        line \vector, s13, offset - 1024
    .else
        line \vector, s14, offset
    .endif
.endm

.macro line vector, base, at
        load_v \vector, \at + beside(\base)
    .if beside < 0
        load_v_mask \vector, s18, \at(\base)
    .elseif beside > 0
        load_v_mask \vector, s19, \at(\base)
    .endif
.endm

.macro each_row operation, operand
        \operation v1, v1, \operand; \operation v2, v2, \operand; \operation v3, v3, \operand
    .if large
        \operation v0, v0, \operand; \operation v4, v4, \operand
    .endif
.endm

# Repeats the picture's outermost column.
.macro clamp vector, edge
    .if \edge == LEFT
        shuffle v7, \vector, 2; move s12, 3; shl_mask \vector, s12, v7, 16
    .elseif \edge == RIGHT
        shuffle v7, \vector, 9; move s12, 3 << 10; shr_mask \vector, s12, v7, 16
    .endif
.endm

# From the column sums in v1 to 16 times the small blur in v1, with a half added.
.macro across_small
        shuffle v3, v1, v20; shuffle v2, v1, v19; add_i v1, v1, v1
        mull_i v3, v3, v21; shr v7, v2, 16; add_i v1, v1, s17
        add_i_mask v7, s20, v7, v2; add_i v1, v1, v3; add_i v1, v1, v7
.endm

# From the column sums in v0 to 256 times the large blur in v0.
.macro across_large
        shuffle v4, v0, v13; shr v5, v0, 16; shl v4, v4, 16; or v4, v4, v5   # two pixels on
        shuffle v5, v4, v14                                                  # two pixels back
        add_i v6, v0, v4; add_i v4, v4, v5; add_i_mask v6, s20, v0, v5; mull_i v0, v0, 6
        shuffle v6, v6, v15; add_i v0, v0, v4; shl v6, v6, 2; add_i v0, v0, v6
.endm

# Has the next wavefront's pixels at s14 and its results at s15, and goes to its code.
.macro next
        load_32 s8, NEXT_WAVEFRONT(s27); bz s8, done
        load_32 s9, ABSOLUTE_ID(s27); load_32 s10, ABSOLUTE_ID + 4(s27)
        shr s8, s9, 2; shl s12, s10, 9; sub_i s13, s10, radius
        add_i s8, s8, s26; add_i s12, s12, s9; cmplt_u s13, s13, 512 - 2 * radius
        load_32 s11, inner_table(s8); add_i s14, s12, s25; add_i s15, s12, s24
        add_i s11, s11, s26; bz s13, border; b s11
.endm

.macro version name, quarter, spread, mask, edge, is_border
\name:
    .if \edge == NONE && !\is_border
      .if \quarter == 3 || large && \quarter == 0
        sub_i s12, s14, 1024
      .endif
      .if \quarter == 0 || large && \quarter == 3
        add_i s13, s14, 1024
      .endif
    .endif
        row v2, 0, \quarter, \edge, \is_border
        row v1, -1, \quarter, \edge, \is_border; row v3, 1, \quarter, \edge, \is_border
    .if large
        row v0, -2, \quarter, \edge, \is_border; row v4, 2, \quarter, \edge, \is_border
    .endif
        each_row shuffle, \spread; each_row shr, v12; each_row and, s23
        add_i v1, v1, v3
    .if small && large
        add_i v2, v2, v2; add_i v0, v0, v4; add_i v1, v1, v2; sub_i v0, v0, v2
        shl v3, v1, 2; add_i v0, v0, v3
        clamp v0, \edge; clamp v1, \edge
        across_small; across_large
        # The sum of one blur and the other's complement carries if the first is greater.
        shr v1, v1, 4; sub_i v0, v22, v0; and v1, v1, s23; shr v0, v0, 8; and v0, v0, s23
        add_i v0, v0, v1; shr v1, v0, 8; and v1, v1, s16
        add_i v0, v0, v1; add_i v1, v1, s23; xor v0, v0, v1; shl v0, v0, v12
    .elseif large
        mull_i v2, v2, 6; add_i v0, v0, v4; shl v1, v1, 2; add_i v0, v0, v2; add_i v0, v0, v1
        clamp v0, \edge
        across_large
        add_i v0, v0, s21; and v0, v0, s22; shr v0, v0, v16
    .else
        add_i v2, v2, v2; add_i v1, v1, v2
        clamp v1, \edge
        across_small
        shl v0, v1, 4; and v0, v0, s22; shr v0, v0, v16
    .endif
        shuffle v1, v0, v17; shuffle v0, v0, v18; or v0, v0, v1
        store_v_mask v0, \mask, -16 * \quarter(s15)
    .if \is_border
        b first
    .else
        next
    .endif
.endm

.macro table name
\name\()_table:
        .long \name\()_left, \name\()_1, \name\()_2
    .rept 7
        .long \name\()_3, \name\()_0, \name\()_1, \name\()_2
    .endr
        .long \name\()_right
.endm

.macro versions name, is_border
        version \name\()_0, 0, v8, s28, NONE, \is_border
        version \name\()_1, 1, v9, s29, NONE, \is_border
        version \name\()_2, 2, v10, s30, NONE, \is_border
        version \name\()_3, 3, v11, s31, NONE, \is_border
        version \name\()_left, 0, v8, s28, LEFT, \is_border
        version \name\()_right, 3, v11, s31, RIGHT, \is_border
.endm

        table inner
        table outer
        begin
        argument s25, 0; argument s24, 1
        li s16, 0x00010001; li s17, 0x00080008; li s18, 0x7fff; move s19, -2; li s20, 0xaaaa
        li s21, 0x00800080; li s22, 0xff00ff00; li s23, 0x00ff00ff
        move s28, 0xf; move s29, 0xf0; move s30, 0xf00; li s31, 0xf000
        shr v0, v31, 1; and v1, v31, 1; and v2, v31, 3
        add_i v8, v0, -1; add_i v9, v0, 3; add_i v10, v0, 7; add_i v11, v0, 11
        shl v12, v1, 3; xor v16, v12, 8; shl v2, v2, 1; add_i v17, v2, 2; add_i v18, v2, 3
        add_i v13, v31, 2; sub_i v14, v31, 2; xor v15, v31, 1; sub_i v19, v31, 1; add_i v20, v31, 1
        xor v21, v1, s16; xor s8, s21, -1; move v22, s8
first:  next
border: load_32 s11, outer_table(s8); add_i s11, s11, s26; b s11
done:   end
        versions inner, 0
        versions outer, 1
