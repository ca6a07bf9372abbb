#include "report/html/assets.h"

/* clang-format off */
const char html_head[] = {
#embed "page/head.html" suffix(, 0)
};

const char html_style[] = {
#embed "page/style.css" suffix(, 0)
};

/* They become one script, in this order. */
const char html_script[] = {
#embed "page/text.js" suffix(,)
#embed "page/colours.js" suffix(,)
#embed "page/charts.js" suffix(,)
#embed "page/cells.js" suffix(,)
#embed "page/painter.js" suffix(,)
#embed "page/map.js" suffix(,)
#embed "page/test.js" suffix(,)
#embed "page/verdict.js" suffix(,)
#embed "page/inventory.js" suffix(,)
#embed "page/layouts.js" suffix(,)
#embed "page/main.js" suffix(,)
    0,
};
/* clang-format on */
