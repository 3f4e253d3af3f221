/* POST requests, through libcurl. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/** Each may be NULL. They are copied. */
struct http_options {
	const char *credentials; // USER:PASSWORD, or a bearer token
	const char *ca_file;
	const char *header;
};

struct http_reply {
	long status;	  // 0 if there was none
	long retry_after; // seconds, or 0
	char text[200];	  // the start of its first line
};

struct http;

int http_create(const struct http_options *options, struct http **ret, struct error *error);
void http_destroy(struct http *http);

/** @text as a part of a URL. The caller frees it. */
char *http_escape(struct http *http, const char *text);

/** Follows no redirection. Any answer is a success; -EAGAIN if the failure may pass. */
int http_post(struct http *http, const char *url, const byte_buffer *body, struct http_reply *ret,
	      struct error *error);
