// Sends the records of printf to the console of a stock Nyuzi. opencl/src/printf.rs describes the
// records, and gives the same text on a host.

#define CAPACITY (1u << 17)
#define MAX_WIDTH 4096
// A double has at most 767 significant decimal digits.
#define MAX_DIGITS 768

#define SERIAL_STATUS ((volatile global uint *)0xffff0040ul)
#define SERIAL_DATA ((volatile global uint *)0xffff0048ul)

typedef global const uchar *text;

// %[flags][width][.precision][vN][length]conversion
typedef struct {
    bool is_left, has_plus, has_space, is_alternate, has_zeros, is_upper;
    int width, count, bits;
    // Negative if there is none.
    int precision;
    // In lower case.
    uchar conversion;
} field;

// A number in some base, the lowest digit first. So many of its digits stand after the point.
typedef struct {
    uchar digits[MAX_DIGITS + 1];
    int length, fraction;
} number;

// How a number is written: the sign, "0x", digits around a point, and an exponent.
typedef struct {
    uchar sign, exponent_letter;
    bool has_prefix, has_point, takes_zeros;
    int whole_digits, fraction_digits, exponent;
} notation;

static void put(uchar byte) {
    while (!(*SERIAL_STATUS & 1)) {}
    *SERIAL_DATA = byte;
}

static void repeat(uchar byte, int count) {
    for (; count > 0; count--) put(byte);
}

static void put_cased(const field *f, uchar byte) {
    put(f->is_upper && byte >= 'a' ? byte - 'a' + 'A' : byte);
}

static void pad_before(const field *f, int length) {
    if (!f->is_left) repeat(' ', f->width - length);
}

static void pad_after(const field *f, int length) {
    if (f->is_left) repeat(' ', f->width - length);
}

static int read_count(text *format) {
    int count = 0;
    for (; **format >= '0' && **format <= '9'; ++*format) count = min(count * 10 + **format - '0', MAX_WIDTH);
    return count;
}

static bool skip(text *format, uchar byte) {
    bool is_there = **format == byte;
    *format += is_there;
    return is_there;
}

static field read_field(text *format) {
    field f = {0};
    for (;;) {
        if (skip(format, '-')) f.is_left = true;
        else if (skip(format, '+')) f.has_plus = true;
        else if (skip(format, ' ')) f.has_space = true;
        else if (skip(format, '#')) f.is_alternate = true;
        else if (skip(format, '0')) f.has_zeros = true;
        else break;
    }
    f.width = read_count(format);
    f.precision = skip(format, '.') ? read_count(format) : -1;
    f.count = skip(format, 'v') ? read_count(format) : 1;
    f.bits = 32;
    if (skip(format, 'h')) f.bits = skip(format, 'h') ? 8 : skip(format, 'l') ? 32 : 16;
    while (skip(format, 'l') || skip(format, 'z')) f.bits = 64;
    uchar letter = **format;
    *format += letter != 0;
    f.is_upper = letter >= 'A' && letter <= 'Z';
    f.conversion = f.is_upper ? letter - 'A' + 'a' : letter;
    return f;
}

static int digit_at(const number *n, int index) {
    return index >= 0 && index < n->length ? n->digits[index] : 0;
}

// Sets n to n * factor + addend. Both are at most 2^26.
static void scale(number *n, uint base, uint factor, uint addend) {
    uint carry = addend;
    for (int index = 0; index < n->length || carry; index++) {
        carry += digit_at(n, index) * factor;
        uint next = base == 10 ? carry / 10 : carry >> (base == 16 ? 4 : 3);
        n->digits[index] = carry - next * base;
        n->length = max(n->length, index + 1);
        carry = next;
    }
}

static void set(number *n, uint base, ulong value) {
    n->length = n->fraction = 0;
    for (int shift = 48; shift >= 0; shift -= 16) scale(n, base, 1 << 16, (ushort)(value >> shift));
}

// Rounds to nearest even, so that all digits below the one at `last` are 0.
static void round_at(number *n, uint base, int last) {
    bool has_rest = false;
    for (int index = 0; index < min(last - 1, n->length); index++) has_rest |= n->digits[index] != 0;
    int twice = 2 * digit_at(n, last - 1);
    bool carries = twice > base || (twice == base && (has_rest || digit_at(n, last) & 1));
    for (int index = 0; index < min(last, n->length); index++) n->digits[index] = 0;
    for (int index = last; carries; index++) {
        int digit = digit_at(n, index) + 1;
        carries = digit == base;
        n->digits[index] = carries ? 0 : digit;
        n->length = max(n->length, index + 1);
    }
}

static uchar sign_of(const field *f, bool is_negative) {
    return is_negative ? '-' : f->has_plus ? '+' : f->has_space ? ' ' : 0;
}

static notation integer(const field *f, number *n, ulong argument) {
    int unused = f->conversion == 'p' ? 0 : 64 - f->bits;
    ulong size = argument << unused >> unused;
    notation how = {.takes_zeros = f->precision < 0 || f->conversion == 'p'};
    if (f->conversion == 'd' || f->conversion == 'i') {
        long value = (long)(argument << unused) >> unused;
        how.sign = sign_of(f, value < 0);
        size = abs(value);
    }
    bool is_hexadecimal = f->conversion == 'x' || f->conversion == 'p';
    set(n, is_hexadecimal ? 16 : f->conversion == 'o' ? 8 : 10, size);
    how.has_prefix = f->conversion == 'p' || (is_hexadecimal && f->is_alternate && size);
    how.whole_digits = max(n->length, how.takes_zeros ? 1 : f->precision);
    if (f->conversion == 'o' && f->is_alternate) how.whole_digits = max(how.whole_digits, n->length + 1);
    return how;
}

// The exact decimal digits of significand * 2^exponent.
static void set_decimal(number *n, ulong significand, int exponent) {
    for (; significand && !(significand & 1); significand >>= 1) exponent++;
    set(n, 10, significand);
    for (int left = significand ? abs(exponent) : 0; left > 0;) {
        uint factor = 1;
        for (; left > 0 && factor < 1 << 23; left--) factor *= exponent > 0 ? 2 : 5;
        scale(n, 10, factor, 0);
    }
    n->fraction = significand ? max(-exponent, 0) : 0;
}

static notation finite(const field *f, number *n, ulong bits) {
    int biased = bits >> 52 & 0x7ff;
    ulong significand = (bits & ((1ul << 52) - 1)) | (ulong)(biased != 0) << 52;
    int exponent = significand ? max(biased, 1) - 1023 : 0;
    int precision = f->precision < 0 ? 6 : f->precision;
    notation how = {.sign = sign_of(f, bits >> 63), .takes_zeros = true, .fraction_digits = precision};
    bool is_shortest = false;
    if (f->conversion == 'a') {
        is_shortest = f->precision < 0;
        how.fraction_digits = is_shortest ? 13 : precision;
        how.has_prefix = true;
        how.exponent_letter = 'p';
        how.exponent = exponent;
        set(n, 16, significand);
        n->fraction = 13;
        round_at(n, 16, n->fraction - how.fraction_digits);
    } else {
        set_decimal(n, significand, exponent - 52);
        if (f->conversion == 'g') how.fraction_digits = max(precision - 1, 0);
        round_at(n, 10, (f->conversion == 'f' ? n->fraction : n->length - 1) - how.fraction_digits);
        how.exponent = max(n->length - 1, 0) - n->fraction;
        is_shortest = f->conversion == 'g' && !f->is_alternate;
        if (f->conversion == 'g' && how.exponent >= -4 && how.exponent <= how.fraction_digits) {
            how.fraction_digits -= how.exponent;
        } else if (f->conversion != 'f') {
            how.exponent_letter = 'e';
            n->fraction += how.exponent;
        }
    }
    while (is_shortest && how.fraction_digits > 0 && !digit_at(n, n->fraction - how.fraction_digits))
        how.fraction_digits--;
    how.whole_digits = max(n->length - n->fraction, 1);
    how.has_point = how.fraction_digits > 0 || f->is_alternate;
    return how;
}

static void put_number(const field *f, const number *n, notation how) {
    uint power = abs(how.exponent);
    uchar exponent[4];
    int exponent_digits = 0;
    if (how.exponent_letter) {
        for (; power || exponent_digits < (how.exponent_letter == 'e' ? 2 : 1); power /= 10)
            exponent[exponent_digits++] = '0' + power % 10;
    }
    int length = (how.sign != 0) + 2 * how.has_prefix + how.whole_digits + how.has_point +
                 how.fraction_digits + 2 * (how.exponent_letter != 0) + exponent_digits;
    int zeros = how.takes_zeros && f->has_zeros && !f->is_left ? max(f->width - length, 0) : 0;

    pad_before(f, length + zeros);
    if (how.sign) put(how.sign);
    if (how.has_prefix) {
        put('0');
        put_cased(f, 'x');
    }
    for (int place = how.whole_digits + zeros - 1; place >= -how.fraction_digits; place--) {
        int digit = digit_at(n, n->fraction + place);
        put_cased(f, digit < 10 ? '0' + digit : 'a' + digit - 10);
        if (place == 0 && how.has_point) put('.');
    }
    if (how.exponent_letter) {
        put_cased(f, how.exponent_letter);
        put(how.exponent < 0 ? '-' : '+');
        while (exponent_digits > 0) put(exponent[--exponent_digits]);
    }
    pad_after(f, length);
}

static void put_word(const field *f, uchar sign, constant char *word, int length) {
    pad_before(f, length + (sign != 0));
    if (sign) put(sign);
    for (int index = 0; index < length; index++) put_cased(f, word[index]);
    pad_after(f, length + (sign != 0));
}

static void put_string(const field *f, text string) {
    uint limit = f->precision;
    if (!string) return put_word(f, 0, "(null)", min(limit, 6u));
    int length = 0;
    while (length < limit && string[length]) length++;
    pad_before(f, length);
    for (int index = 0; index < length; index++) put(string[index]);
    pad_after(f, length);
}

static void put_argument(const field *f, ulong argument) {
    bool is_float = f->conversion == 'a' || (f->conversion >= 'e' && f->conversion <= 'g');
    if (f->conversion == 'c') {
        pad_before(f, 1);
        put(argument);
        pad_after(f, 1);
    } else if (f->conversion == 's') {
        put_string(f, (text)argument);
    } else if (is_float && (argument >> 52 & 0x7ff) == 0x7ff) {
        put_word(f, sign_of(f, argument >> 63), argument << 12 ? "nan" : "inf", 3);
    } else {
        number n;
        notation how = is_float ? finite(f, &n, argument) : integer(f, &n, argument);
        put_number(f, &n, how);
    }
}

static void put_record(text format, global const ulong *argument, global const ulong *end) {
    while (*format) {
        uchar byte = *format++;
        if (byte != '%' || skip(&format, '%')) {
            put(byte);
            continue;
        }
        field f = read_field(&format);
        for (int index = 0; index < f.count && argument < end; index++) {
            if (index > 0) put(',');
            put_argument(&f, *argument++);
        }
    }
}

kernel void print(global const ulong *buffer) {
    global const ulong *records = buffer + 1;
    for (uint at = 0; at < CAPACITY && records[at] >= 2; at += records[at])
        put_record((text)records[at + 1], records + at + 2, records + at + records[at]);
    if (buffer[0] <= CAPACITY) return;
    for (constant char *byte = "\n[the buffer of printf was full, and the rest is lost]\n"; *byte; byte++) put(*byte);
}
