/* The table of a job's figures by folder: the written sources, then the generated ones. */
#pragma once

#include "coverage/report/figures.h"
#include "coverage/report/page.h"

/* With a `depth` of 0, it goes as deep as fits a screen. */
void folder_table_write(const Figures *figures, int depth, bool with_files, const Page *page);
