# What every hand-written kernel begins with. The harness defines the controller's registers, and
# puts the kernel descriptor into the first line.
#
# s27 points to the controller and s26 to the image, and v31 holds the lane numbers. No kernel
# writes s0, for which every unmasked operation on two vectors would wait.

        .space 64
lanes:  .long 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

# The context's entry.
.macro begin
entry:  li s27, BASE
        load_32 s8, KERNARG(s27); load_32 s26, IMAGE(s27); load_v v31, lanes(s26)
.endm

# Gives the device address of a pointer argument. It follows `begin`.
.macro argument register, index
        load_32 s9, 8 * \index(s8); load_32 s10, 8 * \index + 4(s8)
        store_32 s9, HOST_ADDRESS(s27); store_32 s10, HOST_ADDRESS + 4(s27)
        load_32 \register, TRANSLATE(s27)
.endm

.macro end
        membar; load_32 s8, EXIT(s27); b s8
.endm
