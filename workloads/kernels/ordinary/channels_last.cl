// Turns a tensor from NCHW into NHWC, taking a flat index apart by division.
kernel void channels_last(global const short *in, global short *out, int channels, int height, int width, int total)
{
    int i = get_global_id(0);
    if (i >= total)
        return;
    int c = i % channels;
    int x = i / channels % width;
    int y = i / (channels * width) % height;
    int n = i / (channels * width * height);
    out[i] = in[((n * channels + c) * height + y) * width + x];
}
