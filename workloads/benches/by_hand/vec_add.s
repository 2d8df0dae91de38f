# The arrays begin at lines.

        pointer s3, 0
        pointer s4, 8
        pointer s5, 16
        next_wavefront add

add:    load_32 s6, ID_X(s0)
        shl s6, s6, 2
        add_i s7, s3, s6
        add_i s8, s4, s6
        add_i s9, s5, s6
        load_v v1, (s7)
        load_v v2, (s8)
        add_i v1, v1, v2
        store_v_mask v1, s2, (s9)
        next_wavefront add
