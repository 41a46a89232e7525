#pragma once

/* Rescues the process when a signal is about to end it. The handler stands in for SIG_DFL only, and
 * the program goes on seeing SIG_DFL, so whatever it installs itself works as before. */
void signals_arm(void);
