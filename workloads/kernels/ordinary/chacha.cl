// Encrypts with ChaCha20, a block of 64 bytes for each work-item.
void quarter(uint *x, int a, int b, int c, int d)
{
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 16u);
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 12u);
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 8u);
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 7u);
}

kernel void chacha(constant uint *state, global uint *text)
{
    uint block = get_global_id(0);
    uint start[16], x[16];
    for (int i = 0; i < 16; i++)
        x[i] = start[i] = i == 12 ? block : state[i];
    for (int i = 0; i < 10; i++) {
        quarter(x, 0, 4, 8, 12);
        quarter(x, 1, 5, 9, 13);
        quarter(x, 2, 6, 10, 14);
        quarter(x, 3, 7, 11, 15);
        quarter(x, 0, 5, 10, 15);
        quarter(x, 1, 6, 11, 12);
        quarter(x, 2, 7, 8, 13);
        quarter(x, 3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
        text[block * 16 + i] ^= x[i] + start[i];
}
