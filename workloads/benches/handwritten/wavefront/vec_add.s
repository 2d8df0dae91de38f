        begin
        argument s25, 0; argument s24, 1; argument s23, 2
        load_32 s8, NEXT_WAVEFRONT(s27); bz s8, 2f
1:      load_32 s9, ABSOLUTE_ID(s27)
        shl s9, s9, 2; add_i s10, s25, s9; add_i s11, s24, s9; add_i s12, s23, s9
        load_v v1, (s10); load_v v2, (s11)
        add_i v1, v1, v2; store_v_mask v1, s8, (s12)
        load_32 s8, NEXT_WAVEFRONT(s27); bnz s8, 1b
2:      end
