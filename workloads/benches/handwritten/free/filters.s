# The three filters: `small` and `large` say which blurs are wanted, and both give their difference.
#
# A wavefront goes down 32 rows of a strip that is one line wide. Its x id is 16 times the strip's
# number. Even and odd pixels have a vector each, in fields of 16 bits. Each row is summed across
# once, and then added to the partial sums of the rows that need it.

.set radius, 1 + large
.set NONE, 0; .set LEFT, 1; .set RIGHT, 2

# The pixels of the row at s14 in their order: v0 to v5 begin at -2, -1, 0, 1, 2 and 3.
.macro row edge
        load_v v2, (s14)
    .if \edge == LEFT
        load_u8 s8, (s14); mull_i s8, s8, 0x101
    .else
        load_u16 s8, -2(s14)
    .endif
    .if \edge == RIGHT
        load_u8 s9, 63(s14); mull_i s9, s9, 0x101
    .else
        load_u16 s9, 64(s14)
    .endif
        cmplt_u s11, s10, 511; add_i s10, s10, 1
        shr v6, v2, 16; shl v7, v2, 16; shr v3, v2, 8; shl s9, s9, 16; and s11, s11, 512
        shuffle v0, v6, v29; shuffle v4, v7, v30; and v2, v2, s23; and v3, v3, s23
        move_mask v0, s18, s8; move_mask v4, s19, s9; add_i s14, s14, s11
        or v0, v0, v7; or v4, v4, v6; shr v1, v0, 8; and v1, v1, s23
    .if large
        shr v5, v4, 8; and v0, v0, s23; and v5, v5, s23
    .endif
        and v4, v4, s23
.endm

# Leaves 16 times the small blur of the row before in `sum`.
.macro small_blur sum, near, far, a, b, c
        add_i v6, \a, \c; add_i v7, \b, \b; add_i v6, v6, v7
        add_i \sum, \near, v6; add_i v7, v6, v6; add_i \near, \far, v7; add_i \far, v6, s17
.endm

# Leaves 256 times the large blur of the row two before in v8 and v9.
.macro large_blur
        add_i v6, v1, v3; add_i v7, v2, v4; add_i v0, v0, v4; add_i v1, v1, v5
        mull_i v2, v2, 6; mull_i v3, v3, 6; shl v6, v6, 2; shl v7, v7, 2
        add_i v0, v0, v6; add_i v1, v1, v7; add_i v0, v0, v2; add_i v1, v1, v3
        mull_i v4, v0, 6; mull_i v5, v1, 6; shl v2, v0, 2; shl v3, v1, 2
        add_i v8, v10, v0; add_i v9, v11, v1; add_i v10, v12, v2; add_i v11, v13, v3
        add_i v12, v14, v4; add_i v13, v15, v5; add_i v14, v16, v2; add_i v15, v17, v3
        add_i v16, v0, s21; add_i v17, v1, s21
.endm

.macro both operation, even, odd
        \operation v8, v8, \even; \operation v9, v9, \odd
.endm

.macro strip edge
1:      row \edge
    .if small && large
        shr v24, v18, 4; shr v25, v19, 4
    .endif
    .if small
        small_blur v18, v20, v22, v1, v2, v3; small_blur v19, v21, v23, v2, v3, v4
    .endif
    .if large
        large_blur
    .endif
        cmplt_i s11, s10, s12; bnz s11, 1b
    .if small && large
        # The sum of one blur and the other's complement carries if the first is greater.
        and v24, v24, s23; and v25, v25, s23
        both shr, 8, 8; both and, s23, s23; both xor, s23, s23; both add_i, v24, v25
        shr v0, v8, 8; shr v1, v9, 8; and v0, v0, s16; and v1, v1, s16
        both add_i, v0, v1; add_i v0, v0, s23; add_i v1, v1, s23; both xor, v0, v1
        shl v9, v9, 8
    .elseif large
        shr v8, v8, 8; both and, s23, s22
    .else
        shr v8, v18, 4; shl v9, v19, 4; both and, s23, s22
    .endif
        cmplt_i s11, s10, s13; or v8, v8, v9; store_v v8, (s15); add_i s15, s15, 512; bnz s11, 1b
        b next
.endm

        begin
        argument s25, 0; argument s24, 1
        li s16, 0x00010001; li s17, 0x00080008; move s18, 1; li s19, 0x8000
        li s21, 0x00800080; li s22, 0xff00ff00; li s23, 0x00ff00ff
        sub_i v29, v31, 1; add_i v30, v31, 1
next:   load_32 s8, NEXT_WAVEFRONT(s27); bz s8, done
        load_32 s9, ABSOLUTE_ID(s27); load_32 s10, ABSOLUTE_ID + 4(s27)
        # s10 is the next row to read. Stores begin when it is s12, and end when it is s13.
        shl s10, s10, 5; shl s9, s9, 2; shl s11, s10, 9; add_i s11, s11, s9
        add_i s14, s25, s11; add_i s15, s24, s11
        cmpne_i s8, s10, 0; and s8, s8, 512 * radius; sub_i s14, s14, s8
        add_i s12, s10, radius + 1; add_i s13, s10, radius + 32; sub_i s10, s10, radius
        bz s9, left; cmpeq_i s9, s9, 448; bnz s9, right
        strip NONE
left:   strip LEFT
right:  strip RIGHT
done:   end
