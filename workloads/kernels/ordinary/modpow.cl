// Powers modulo a number of 32 bits, whose products need 64.
uint multiply(uint a, uint b, uint modulus)
{
    return (ulong)a * b % modulus;
}

kernel void modpow(global const uint *bases, global const uint *exponents, global uint *out, uint modulus)
{
    int i = get_global_id(0);
    uint base = bases[i] % modulus, result = 1;
    for (uint e = exponents[i]; e != 0; e >>= 1) {
        if (e & 1)
            result = multiply(result, base, modulus);
        base = multiply(base, base, modulus);
    }
    out[i] = result;
}
