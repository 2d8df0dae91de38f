# A wavefront adds eight lines.
        begin
        argument s25, 0; argument s24, 1; argument s23, 2
        load_32 s8, NEXT_WAVEFRONT(s27); bz s8, 2f
1:      load_32 s9, ABSOLUTE_ID(s27)
        shl s9, s9, 5; add_i s10, s25, s9; add_i s11, s24, s9; add_i s12, s23, s9
    .irp line, 0, 1, 2, 3, 4, 5, 6, 7
        load_v v1, 64 * \line(s10); load_v v2, 64 * \line(s11)
        add_i v1, v1, v2; store_v v1, 64 * \line(s12)
    .endr
        load_32 s8, NEXT_WAVEFRONT(s27); bnz s8, 1b
2:      end
