/* conda's PostgreSQL headers include this file, which glibc folded into locale.h. */
#include <locale.h>
