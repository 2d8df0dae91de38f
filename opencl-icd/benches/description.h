/* The description of a launch, which recorder.c and ordinary/description.rs write and launches.c
 * reads. A number is 64 bits, and a string is its length and then its bytes. In order:
 *
 * - Strings: FORMAT, the kernel's name, the source, the build's options, and the folder to build in.
 * - The number of dimensions, and for each the offset, the grid and the work-group or 0.
 * - The number of arguments, and for each its kind and what that says. */
#define FORMAT "launch 1"

enum argument_kind {
    /* A string of its bytes. */
    VALUE,
    /* The number of bytes of `local` memory. */
    LOCAL,
    /* A string with the contents of a buffer that the kernel does not change. */
    INPUT,
    /* The same for one that it may change. */
    OUTPUT,
    /* The index of an earlier argument, whose buffer this is too. */
    ALIAS,
};

enum { MOST_ARGUMENTS = 128 };
