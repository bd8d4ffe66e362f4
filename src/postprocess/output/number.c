#include "postprocess/output/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's low byte is its first");

enum { DIGITS = 12, LOWEST_EXPONENT = -11, HIGHEST_EXPONENT = 22 };

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/* These are all the powers of ten that a double holds exactly. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Spreads a number below 10^8 over eight bytes, a digit in each, by halving it three times. */
static uint64_t spread_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - 10 * tens) << 8;
}

static double scale(double size, int exponent) {
    int shift = DIGITS - 1 - exponent;
    return shift >= 0 ? size * powers[shift] : size / powers[-shift];
}

/* Finds the leading DIGITS digits and the exponent of the first. Scaling rounds once, by up to
 * 1/16000 of the last digit; false if that could change which way it goes, or if the size is
 * extreme. */
static bool find_digits(double size, uint64_t *digits, int *exponent) {
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    *exponent = ((int)(bits >> 52) - 1023) * 78913 >> 18; /* times log10(2): right, or one low */
    if (*exponent < LOWEST_EXPONENT || *exponent >= HIGHEST_EXPONENT)
        return false;
    *exponent += scale(size, *exponent) >= powers[DIGITS];
    double scaled = scale(size, *exponent);
    int64_t rounded = (int64_t)(scaled + 0.5);
    *digits = (uint64_t)rounded;
    return fabs(scaled - (double)rounded) < 0.4998 && (double)rounded < powers[DIGITS];
}

static char *write_exponent(char *out, int exponent) {
    int size = exponent < 0 ? -exponent : exponent;
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    *out++ = (char)('0' + size / 10);
    *out++ = (char)('0' + size % 10);
    return out;
}

char *write_number(char *out, double value) {
    uint64_t digits;
    int exponent;
    if (!find_digits(fabs(value), &digits, &exponent)) {
        if (value == 0)
            *out++ = '0';
        else if (!isnan(value))
            out += snprintf(out, NUMBER_ROOM, "%.*g", DIGITS, value);
        return out;
    }
    *out = '-';
    out += value < 0;

    uint64_t head = spread_digits(digits / 10000), tail = spread_digits(digits % 10000 * 10000);
    int significant = tail ? 16 - __builtin_clzll(tail) / 8 : 8 - __builtin_clzll(head) / 8;
    __uint128_t text = (__uint128_t)(tail | ASCII_ZEROS) << 64 | (head | ASCII_ZEROS);
    /* Whole words are stored, and the end is then chosen: lengths cannot be predicted. */
    if (exponent < 0 && exponent >= -4) {
        memcpy(out, "0.000000", 8);
        memcpy(out + 1 - exponent, &text, sizeof text);
        return out + 1 - exponent + significant;
    }
    bool is_fixed = exponent >= 0 && exponent < DIGITS;
    int whole = is_fixed ? exponent + 1 : 1;
    memcpy(out, &text, sizeof text);
    out[whole] = '.';
    text >>= 8 * whole;
    memcpy(out + whole + 1, &text, sizeof text);
    out += significant > whole ? significant + 1 : whole;
    return is_fixed ? out : write_exponent(out, exponent);
}

void buffer_append_number(struct buffer *out, double value) {
    char *room = buffer_reserve(out, NUMBER_ROOM);
    if (room)
        buffer_commit(out, write_number(room, value));
}
