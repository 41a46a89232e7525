/* The coverage browser as files, which work from file:// and under any web server's prefix. */
#pragma once

#include "coverage/site/coverage_site.h"

/* Writes FOLDER/index.html and FOLDER/covfarm-site/, and then removes the pages of an earlier
 * report. If it fails, the earlier report stays. It uses every CPU. */
bool static_site_write(const SiteSubject *subject, const char *folder, GError **error);

/* Removes what a site has beside its index.html, for when other pages have taken its place. */
void static_site_remove(const char *folder);
