/* Our own format of metric files. */
#pragma once

#include "catalog/data_file.h"

data_file_parser metric_file_parse; /* into a struct metric_set */
