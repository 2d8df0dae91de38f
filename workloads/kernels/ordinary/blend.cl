// Lays one RGBA picture over another, and brightens the result.
kernel void blend(global const uchar4 *front, global const uchar4 *back, global uchar4 *out, int brightness)
{
    size_t i = get_global_id(0);
    int4 a = convert_int4(front[i]), b = convert_int4(back[i]);
    int4 mixed = (a * a.w + b * (255 - a.w) + 127) / 255 + brightness;
    mixed.w = 255;
    out[i] = convert_uchar4_sat(mixed);
}
