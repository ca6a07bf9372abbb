/* The files of page/, which the build embeds. */
#ifndef MESHBW_HTML_ASSETS_H
#define MESHBW_HTML_ASSETS_H

extern const char html_head[], html_style[], html_script[];

#endif
