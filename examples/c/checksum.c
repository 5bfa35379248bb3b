/* Add `#define VALIDATE` here, and compare: the report names `validate`. */
#include <stdint.h>
#include <stdio.h>

enum { LENGTH = 1 << 16, PASSES = 100 };

static uint8_t data[LENGTH];

static uint32_t checksum(uint32_t sum) {
    for (int at = 0; at < LENGTH; at++) {
        sum = (sum << 5 | sum >> 27) * 31 + data[at];
    }
    return sum;
}

#ifdef VALIDATE
static uint32_t validate(uint32_t sum) {
    for (int at = 0; at < LENGTH; at++) {
        sum = (sum ^ data[at]) * 16777619;
    }
    return sum;
}
#endif

int main(int count, char **arguments) {
    uint32_t sum = 0;
    for (int at = 0; at < LENGTH; at++) {
        data[at] = (uint8_t)(at * count + arguments[0][0]);
    }
    for (int pass = 0; pass < PASSES; pass++) {
        sum = checksum(sum);
#ifdef VALIDATE
        sum = validate(sum);
#endif
    }
    printf("%u\n", (unsigned)sum);
    return 0;
}
