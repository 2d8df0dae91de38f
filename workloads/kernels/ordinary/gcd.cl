// Euclid's algorithm.
kernel void gcd(global const uint *xs, global const uint *ys, global uint *out)
{
    int i = get_global_id(0);
    uint a = xs[i], b = ys[i];
    while (b != 0) {
        uint r = a % b;
        a = b;
        b = r;
    }
    out[i] = a;
}
