/* What the loader has put into this process, and where it searched. The loader's own system calls
 * cannot be seen, so the executor works out from these notes which paths it may have tried. */
#pragma once

/* Call when the process is about to end or to be replaced. */
void libraries_settle(void);
