// Enlarges the top left of a picture by half, with linear sampling.
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void resize(write_only image2d_t to, read_only image2d_t from) {
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    float2 step = 1 / (1.5f * convert_float2(get_image_dim(to)));
    write_imagef(to, place, read_imagef(from, smooth, (convert_float2(place) + 0.5f) * step));
}
