# What every kernel here begins with. s0 holds the controller's address, s1 that of the arguments.

KERNARG = 0x28
IMAGE = 0x2c
ID_X = 0xc0
ID_Y = 0xc4
NEXT_WAVEFRONT = 0x100
EXIT = 0x104
HOST_ADDRESS = 0x140
TRANSLATE = 0x148

.macro pointer to, offset
        load_32 s2, \offset(s1)
        load_32 \to, \offset+4(s1)
        store_32 s2, HOST_ADDRESS(s0)
        store_32 \to, HOST_ADDRESS+4(s0)
        load_32 \to, TRANSLATE(s0)
.endm

.macro lane_numbers to
        load_32 s2, IMAGE(s0)
        load_v \to, (s2)
.endm

# Goes to `start` with the next wavefront's mask in s2, or ends the context.
.macro next_wavefront start
        load_32 s2, NEXT_WAVEFRONT(s0)
        bnz s2, \start
        membar
        load_32 s2, EXIT(s0)
        b s2
.endm

        move s0, -4096
        load_32 s1, KERNARG(s0)
