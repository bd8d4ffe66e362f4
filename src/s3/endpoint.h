/* Where AWS's services are. These append a URL with no final slash, and contact nothing. */
#pragma once

#include "base/buffer.h"
#include "s3/settings.h"

#define DEFAULT_REGION "us-east-1"

bool endpoint_of_bucket(const struct aws_settings *settings, const char *region, const char *bucket,
                        struct buffer *url, struct error *err);
bool endpoint_of_sts(const struct aws_settings *settings, const char *region, struct buffer *url,
                     struct error *err);
bool endpoint_of_instance_metadata(const struct aws_settings *settings, struct buffer *url,
                                   struct error *err);

bool container_credentials_are_offered(void);
/* The whole URL. Plain HTTP is refused unless the host is this one, or ECS's or EKS's agent. */
bool endpoint_of_container_credentials(struct buffer *url, struct error *err);
