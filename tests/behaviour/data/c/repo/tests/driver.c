/* Memory runs out for a text that starts with `?`. One of full length is a workload, and is repeated. */
#include "tally.h"

#include <stdio.h>
#include <stdlib.h>

static char text[64];

char *grab(int size)
{
    return text[0] == '?' ? NULL : malloc((size_t)size);
}

void drop(char *block)
{
    free(block);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        int size = (int)fread(text, 1, sizeof text, file);

        for (int n = 0; size == sizeof text && n < 1000000; n++)
            tally(text, size);
        printf("%d\n", tally(text, size));
        fclose(file);
    }
    return 0;
}
