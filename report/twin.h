#include "report/cause_words.h"
