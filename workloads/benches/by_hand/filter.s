# The filter of 3 taps if NARROW, that of 5 if WIDE, and their difference if both. The pictures begin
# at lines, and the width is a multiple of 64.
#
# A row's window is the eight words from the one before the wavefront's. Their even bytes go to the
# halves of the low lanes and their odd bytes to the high ones, so one add sums 32 columns.

RADIUS = 1 + WIDE

# Where the pixel `distance` to the right lies, if columns are clamped from `low` to `high`.
.macro tap index, shift, distance, low, high
        add_i v4, v0, \distance + 4
        .if \low + \distance < 0
        cmplt_i s2, v4, 4
        move_mask v4, s2, 4
        .endif
        .if \high + \distance > 15
        cmpgt_i s2, v4, 19
        move_mask v4, s2, 19
        .endif
        mull_i \index, v4, 33
        shl \shift, v4, 3
        shr \index, \index, 2
        and \shift, \shift, 16
.endm

.macro each_row do, argument=0
        \do v4, s17, \argument
        \do v5, s18, \argument
        \do v6, s19, \argument
        .if WIDE
        \do v7, s20, \argument
        \do v8, s21, \argument
        .endif
.endm
.macro load row, line, offset;    load_v \row, \offset(\line); .endm
.macro load_high row, line, _;    load_v_mask \row, s12, (\line); .endm
.macro spread row, line, _;       shuffle \row, \row, v9; .endm
.macro take_odd row, line, _;     shr \row, \row, v2; .endm
.macro keep_bytes row, line, _;   and \row, \row, s9; .endm

# One wavefront, whose first row has its line at s17 and whose others lie o1 to o4 bytes on.
# l1 to r2 are the taps' registers, each followed by that of its shift.
.macro wavefront has_two_lines, o1, o2, o3, o4, l2, l2s, l1, l1s, r1, r1s, r2, r2s
        shr s14, s14, 2
        add_i s18, s17, \o1
        add_i s19, s17, \o2
        .if WIDE
        add_i s20, s17, \o3
        add_i s21, s17, \o4
        .endif
        add_i v9, v1, s14
        .if \has_two_lines
        each_row load, 64
        each_row load_high
        .else
        each_row load
        .endif
        add_i s16, s16, s4
        and s14, s14, 12
        each_row spread
        each_row take_odd
        and s16, s16, -64
        shl s14, s11, s14
        each_row keep_bytes

        .if WIDE
        add_i v5, v5, v7
        add_i v4, v4, v8
        mull_i v7, v6, 6
        .if NARROW
        shl v6, v6, 1
        add_i v9, v6, v5
        .endif
        shl v5, v5, 2
        add_i v4, v4, v7
        add_i v8, v4, v5
        shuffle v4, v8, \l2
        shuffle v5, v8, \l1
        shuffle v6, v8, v14
        shuffle v7, v8, \r1
        shuffle v8, v8, \r2
        shr v4, v4, \l2s
        shr v5, v5, \l1s
        shr v6, v6, v15
        shr v7, v7, \r1s
        shr v8, v8, \r2s
        mull_i v6, v6, 6
        add_i v5, v5, v7
        add_i v4, v4, v8
        shl v5, v5, 2
        add_i v4, v4, 128
        add_i v5, v5, v6
        add_i v8, v4, v5
        shr v8, v8, 8
        and v8, v8, 255
        .else
        shl v5, v5, 1
        add_i v4, v4, v6
        add_i v9, v4, v5
        .endif

        .if NARROW
        shuffle v5, v9, \l1
        shuffle v6, v9, v14
        shuffle v7, v9, \r1
        shr v5, v5, \l1s
        shr v6, v6, v15
        shr v7, v7, \r1s
        add_i v5, v5, 8
        shl v6, v6, 1
        add_i v5, v5, v7
        add_i v5, v5, v6
        shr v5, v5, 4
        .if WIDE
        and v5, v5, 255
        cmplt_i s15, v8, v5
        sub_i v4, v8, v5
        sub_i_mask v4, s15, v5, v8
        shl v4, v4, v3
        .else
        and v5, v5, 255
        shl v4, v5, v3
        .endif
        .else
        shl v4, v8, v3
        .endif

        shuffle v5, v4, v28
        or v4, v4, v5
        shuffle v5, v4, v29
        shuffle v4, v4, v30
        or v4, v4, v5
        store_v_mask v4, s14, (s16)
        next_wavefront begin
.endm

# Chooses by the column in s14. s17 is the address of the first row's pixel.
.macro row_of_wavefronts o1, o2, o3, o4
        add_i s15, s14, 16
        and s15, s15, 32
        bz s15, 1f
        and s17, s17, -64
        wavefront 0, \o1, \o2, \o3, \o4, v10, v11, v12, v13, v16, v17, v18, v19
1:      cmpeq_i s15, s14, s10
        bz s14, 2f
        bnz s15, 3f
        add_i s17, s17, -4
        and s17, s17, -64
        wavefront 1, \o1, \o2, \o3, \o4, v10, v11, v12, v13, v16, v17, v18, v19
2:      wavefront 0, \o1, \o2, \o3, \o4, v20, v21, v22, v23, v16, v17, v18, v19
3:      and s17, s17, -64
        wavefront 0, \o1, \o2, \o3, \o4, v10, v11, v12, v13, v24, v25, v26, v27
.endm

        pointer s3, 0
        pointer s4, 8
        lane_numbers v0
        load_32 s5, 16(s1)              # width
        load_32 s6, 20(s1)              # height
        sub_i s7, s6, 2 * RADIUS
        mull_i s8, s5, -RADIUS
        add_i s8, s8, s3
        li s9, 0x00ff00ff
        sub_i s10, s5, 16
        move s11, 15
        move s12, -256
        shl s22, s5, 1
        .if WIDE
        add_i s23, s22, s5
        shl s24, s5, 2
        tap v10, v11, -2, 99, -99
        tap v18, v19, 2, 99, -99
        tap v20, v21, -2, 0, -99
        tap v26, v27, 2, 99, 15
        .endif
        tap v12, v13, -1, 99, -99
        tap v14, v15, 0, 99, -99
        tap v16, v17, 1, 99, -99
        tap v22, v23, -1, 0, -99
        tap v24, v25, 1, 99, 15
        and v1, v0, 7
        sub_i v1, v1, 1
        and v2, v0, 8
        shl v3, v0, 3
        xor v28, v0, 1
        shl v29, v0, 2
        add_i v30, v29, 2
        next_wavefront begin

begin:  load_32 s13, ID_Y(s0)
        load_32 s14, ID_X(s0)
        mull_i s16, s13, s5
        sub_i s15, s13, RADIUS
        cmplt_u s15, s15, s7
        add_i s16, s16, s14
        bz s15, top_or_bottom
        add_i s17, s16, s8
        row_of_wavefronts s5, s22, s23, s24

top_or_bottom:
        add_i v4, v0, s13
        sub_i v4, v4, RADIUS
        sub_i s2, s6, 1
        cmplt_i s15, v4, 0
        cmpgt_i s17, v4, s2
        move_mask v4, s15, 0
        move_mask v4, s17, s2
        mull_i v4, v4, s5
        getlane s17, v4, 0
        sub_i v4, v4, s17
        add_i s17, s17, s3
        add_i s17, s17, s14
        getlane s25, v4, 1
        getlane s26, v4, 2
        getlane s27, v4, 3
        getlane s28, v4, 4
        row_of_wavefronts s25, s26, s27, s28
