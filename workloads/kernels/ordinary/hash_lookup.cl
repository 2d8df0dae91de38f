// Finds keys of 64 bits in a table with linear probing. Key 0 marks an empty slot.
ulong scramble(ulong x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
    return x ^ (x >> 31);
}

kernel void hash_lookup(global const ulong *table, global const ulong *keys, global int *slots, uint mask)
{
    size_t i = get_global_id(0);
    ulong key = keys[i];
    for (uint slot = scramble(key) & mask;; slot = (slot + 1) & mask) {
        if (table[slot] == key) {
            slots[i] = slot;
            return;
        }
        if (table[slot] == 0) {
            slots[i] = -1;
            return;
        }
    }
}
