#ifndef PLATFORM_H
#define PLATFORM_H

/* NULL when memory runs out. */
char *grab(int size);
void drop(char *block);

#endif
