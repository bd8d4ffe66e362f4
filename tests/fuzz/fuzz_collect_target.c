/* Text that a stranger's process or container has a say in: stat lines, cgroups' names and files,
 * and the kubelet's links. */
#include <stdlib.h>
#include <string.h>

#include "collect/target/cgroup_files.h"
#include "collect/target/container.h"
#include "collect/target/process_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { NO_FOLDER = -1 };
    char *path = calloc(1, size + 2), *text = path + 1;
    if (!path)
        return 0;
    *path = '/';
    memcpy(text, data, size);

    struct process process = {0};
    process_parse_stat(text, &process);
    for (size_t file = 0; file < CGROUP_FILE_COUNT; file++) {
        struct cgroup_values values = {0};
        cgroup_file_parse(file, text, NO_FOLDER, &values);
    }
    struct container container = {.facts[CONTAINER_ID] = "0123456789abcdef"};
    container_parse_log_name(&container, text);
    container_recognise(NO_FOLDER, path, container.facts[CONTAINER_ID]);
    free(path);
    return 0;
}
