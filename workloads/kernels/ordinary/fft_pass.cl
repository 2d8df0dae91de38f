// One radix-2 pass of Stockham's FFT, which joins transforms of `span` points.
float2 multiply(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

kernel void fft_pass(global const float2 *in, global float2 *out, int span)
{
    int i = get_global_id(0);
    int k = i & (span - 1);
    float cosine;
    float sine = sincos(-M_PI_F * k / span, &cosine);
    float2 even = in[i];
    float2 odd = multiply(in[i + get_global_size(0)], (float2)(cosine, sine));
    out[2 * i - k] = even + odd;
    out[2 * i - k + span] = even - odd;
}
