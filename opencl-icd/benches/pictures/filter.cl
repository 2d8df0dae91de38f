// A 3x3 box filter with nearest sampling.
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void filter(write_only image2d_t to, read_only image2d_t from) {
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) sum += read_imagef(from, edge, place + (int2)(x, y));
    }
    write_imagef(to, place, sum * (1.0f / 9));
}
