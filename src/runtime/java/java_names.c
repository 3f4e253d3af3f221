/*
 * The JVM runs on while we read it, and may free a method or its code and use the memory again. So
 * each frame is checked after it has been named, against the value that the walker has noted.
 */
#include "src/runtime/java/java_names.h"

#include "base/text.h"
#include "src/runtime/java/java_metadata.h"
#include "src/runtime/java/java_text.h"

#define HAS_LINE_TABLE 1 // in the flags of a ConstMethod
#define MAX_SYMBOL_LENGTH 4096
#define MAX_LINE_TABLE (256 * KIB)
#define MAX_SCOPES 256
#define MAX_SCOPE_HEAD 15	 // three numbers of five bytes
#define MAX_REMEMBERED (1 << 16) // nmethods, and scopes
#define MAX_REMEMBERED_TEXT (8 * MIB)
#define NO_POSITION (-1)
#define ENTRY_POSITION 0

struct method {
	u64 const_method, pool, class;
	u64 code, code_size;
};

void java_namer_init(struct java_namer *namer)
{
	*namer = (struct java_namer){ .nmethods.base = MAP_OF(struct java_nmethod_seen, id),
				      .scopes.base = MAP_OF(struct java_scope, offset) };
	string_pool_init(&namer->texts);
}

static void forget_code(struct java_namer *namer)
{
	table_clear(&namer->nmethods.base);
	table_clear(&namer->scopes.base);
	string_pool_deinit(&namer->texts);
}

void java_namer_deinit(struct java_namer *namer)
{
	forget_code(namer);
	vector_deinit(&namer->class);
	vector_deinit(&namer->name);
	vector_deinit(&namer->signature);
	vector_deinit(&namer->table);
	vector_deinit(&namer->function);
	vector_deinit(&namer->file);
}

static struct cursor bytes_of(const byte_buffer *buffer)
{
	return cursor_over(buffer->items, buffer->count);
}

static struct method read_method(const struct java_layout *layout, struct jit_walk *walk,
				 u64 address)
{
	struct method method = { .const_method = jit_word(walk, address + layout->const_method) };

	method.pool = jit_word(walk, method.const_method + layout->constants);
	method.class = jit_word(walk, method.pool + layout->pool_holder);
	method.code = method.const_method + layout->const_method_size;
	method.code_size = java_number(walk, method.const_method + layout->code_size, sizeof(u16));
	return method;
}

static bool read_symbol(const struct java_layout *layout, struct jit_walk *walk, u64 symbol,
			byte_buffer *ret)
{
	u64 length = java_number(walk, symbol + layout->symbol_length, sizeof(u16));

	ret->count = 0;
	return length && length <= MAX_SYMBOL_LENGTH &&
	       jit_read(walk, buffer_claim(ret, length), length, symbol + layout->symbol_body) &&
	       !memchr(ret->items, 0, length);
}

/* Read the Symbol in the constant pool of @method whose index is stored at @index_at. */
static bool read_constant(const struct java_layout *layout, struct jit_walk *walk,
			  const struct method *method, u64 index_at, byte_buffer *ret)
{
	u64 index = java_number(walk, index_at, sizeof(u16));

	if (!index || index >= java_number(walk, method->pool + layout->pool_length, sizeof(u32)))
		return false;
	return read_symbol(layout, walk,
			   jit_word(walk, method->pool + layout->pool_size + index * sizeof(u64)),
			   ret);
}

/* A class knows only the name of its source file. By convention its package gives the folder. */
static const char *find_file(struct java_namer *namer, struct jit_walk *walk,
			     const struct method *method)
{
	const struct java_layout *layout = &namer->layout;
	u64 index_at = java_has(layout->pool_file_index) ? method->pool + layout->pool_file_index
		       : java_has(layout->class_file_index)
			       ? method->class + layout->class_file_index
			       : 0;
	const u8 *slash = memrchr(namer->class.items, '/', namer->class.count);

	if (!read_constant(layout, walk, method, index_at, &namer->name))
		return NULL;
	namer->file.count = 0;
	if (slash && !memchr(namer->name.items, '/', namer->name.count))
		java_add_text(&namer->file,
			      cursor_over(namer->class.items, slash + 1 - namer->class.items));
	java_add_text(&namer->file, bytes_of(&namer->name));
	return buffer_text(&namer->file);
}

/* The line table follows the bytecode. Other tables may lie between it and the method's end. */
static struct java_lines find_lines(struct java_namer *namer, struct jit_walk *walk,
				    const struct method *method, s64 position)
{
	const struct java_layout *layout = &namer->layout;
	u64 start = method->code + method->code_size;
	u64 words =
		java_number(walk, method->const_method + layout->const_method_words, sizeof(u32));
	u64 size = MIN(method->const_method + words * sizeof(u64) - start, MAX_LINE_TABLE);

	namer->table.count = 0;
	if (!(java_number(walk, method->const_method + layout->method_flags, 1) & HAS_LINE_TABLE) ||
	    !jit_read(walk, buffer_claim(&namer->table, size), size, start))
		return (struct java_lines){ 0 };
	return java_find_line(bytes_of(&namer->table), java_in(walk)->release, position);
}

/* The strings in @ret are valid until the next call. */
static bool describe_method(struct java_namer *namer, struct jit_walk *walk,
			    const struct method *method, s64 position, struct managed_frame *ret)
{
	const struct java_layout *layout = &namer->layout;

	namer->function.count = 0;
	if (!read_symbol(layout, walk, jit_word(walk, method->class + layout->class_name),
			 &namer->class) ||
	    !read_constant(layout, walk, method, method->const_method + layout->name_index,
			   &namer->name) ||
	    !read_constant(layout, walk, method, method->const_method + layout->signature_index,
			   &namer->signature) ||
	    !java_add_method(&namer->function, bytes_of(&namer->class), bytes_of(&namer->name),
			     bytes_of(&namer->signature)))
		return false;

	struct java_lines lines = find_lines(namer, walk, method, position);

	*ret = (struct managed_frame){ .name = buffer_text(&namer->function),
				       .file = find_file(namer, walk, method),
				       .first_line = lines.first,
				       .line = lines.line };
	return true;
}

static bool add_method(struct java_namer *namer, struct jit_walk *walk, const struct method *method,
		       s64 position, enum frame_kind kind)
{
	struct managed_frame frame = { 0 };

	if (!describe_method(namer, walk, method, position, &frame))
		return false;
	frame.kind = kind;
	jit_add_name(walk, frame);
	return true;
}

static u64 check_of(struct jit_walk *walk, u64 method)
{
	java_state_in(walk)->method = method;
	java_check_method(walk);
	return java_state_in(walk)->check;
}

static s64 position_of(struct jit_walk *walk, const struct method *method, u64 bytecode_pointer)
{
	if (bytecode_pointer - method->code < method->code_size)
		return (s64)(bytecode_pointer - method->code);
	// During a collection, Java 8 keeps the position in place of the pointer.
	if (java_in(walk)->release == 8 && bytecode_pointer && bytecode_pointer < method->code_size)
		return (s64)bytecode_pointer;
	return NO_POSITION;
}

static enum jit_naming name_interpreted(struct java_namer *namer, struct jit_walk *walk,
					const struct raw_frame *frame)
{
	u64 address = jit_frame_address(frame), check = frame->words[0] ?: check_of(walk, address);
	struct method method = read_method(&namer->layout, walk, address);
	s64 position = position_of(walk, &method, frame->words[2]);

	if (position == NO_POSITION)
		position = position_of(walk, &method, frame->words[1]);
	// A native method has no bytecode, and a frame that is being built has no position yet.
	if (position == NO_POSITION && jit_frame_form(frame) == JAVA_INTERPRETED &&
	    method.code_size && frame->words[1])
		return JIT_UNNAMED;
	if (!check || !add_method(namer, walk, &method, position, FRAME_INTERPRETED))
		return JIT_UNNAMED;
	jit_read_afresh(walk);
	if (check_of(walk, address) != check)
		return JIT_UNNAMED;
	return frame->words[0] ? JIT_NAMED_FOR_GOOD : JIT_NAMED_THIS_TIME;
}

/* Where the debug information of an nmethod lies. */
struct nmethod {
	struct java_nmethod_id id;
	u64 method;
	u64 code;	   // the offsets in PcDescs count from here
	u64 pcs, pc_count; // its PcDescs, in order
	u64 scopes, metadata;
};

/* Fields of the nmethod that was found last. */
static u64 field_word(struct jit_walk *walk, u64 offset)
{
	return java_block_word(walk, java_in(walk)->blob + offset);
}

static u32 field_half(struct jit_walk *walk, u64 offset)
{
	return java_block_half(walk, java_in(walk)->blob + offset);
}

static u64 find_metadata(const struct java_layout *layout, struct jit_walk *walk, u64 blob)
{
	if (java_has(layout->blob_mutable_data))
		return field_word(walk, layout->blob_mutable_data) +
		       field_half(walk, layout->blob_relocation_size);
	if (java_has(layout->immutable_data))
		return blob + field_half(walk, layout->blob_data_offset) +
		       java_number(walk, blob + layout->metadata_offset, sizeof(u16));
	return blob + field_half(walk, layout->metadata_offset);
}

/* Returns false unless the nmethod is still there. The JVM marks a block when it frees it. */
static bool find_nmethod(const struct java_layout *layout, struct jit_walk *walk,
			 struct java_nmethod_id id, struct nmethod *ret)
{
	const struct java_description *java = java_in(walk);
	u64 blob = id.address;

	if (!java_read_block(walk, blob - java->blob, java->nmethod_end) ||
	    !java_state_in(walk)->block.bytes[java->block_is_used % JAVA_BLOCK_SIZE] ||
	    !java_is_nmethod(walk) || field_half(walk, layout->compile_id) != id.compile_id)
		return false;

	// From 23 on, the scopes follow the PcDescs, outside the code cache.
	bool is_apart = java_has(layout->immutable_data);
	u64 base = is_apart ? field_word(walk, layout->immutable_data) : blob;
	u32 pcs = field_half(walk, layout->pcs_offset);
	u32 pcs_end =
		field_half(walk, is_apart ? layout->scopes_offset : layout->dependencies_offset);

	*ret = (struct nmethod){
		.id = id,
		.method = field_word(walk, layout->method),
		.code = java_has(layout->blob_code_offset)
				? blob + field_half(walk, layout->blob_code_offset)
				: field_word(walk, layout->blob_code_address),
		.pcs = base + pcs,
		.pc_count = pcs_end > pcs ? (pcs_end - pcs) / layout->pc_size : 0,
		.scopes = java_has(layout->scopes_address)
				  ? field_word(walk, layout->scopes_address)
				  : base + field_half(walk, layout->scopes_offset),
		.metadata = find_metadata(layout, walk, blob),
	};
	// The JVM clears this when it unloads the class but keeps the code for a while.
	return ret->method;
}

/*
 * Find the offset of the innermost scope of the compiled @frame, or 0 if only its outermost method
 * is known. The JVM describes only calls and safepoints, so other code counts as part of the next
 * of those, as it does for the JVM's own profiler. Returns false if @frame cannot be of this code.
 */
static bool find_scope(const struct java_layout *layout, struct jit_walk *walk,
		       const struct nmethod *code, const struct raw_frame *frame, u32 *ret)
{
	enum java_form form = jit_frame_form(frame);
	s64 wanted = (s64)(jit_frame_address(frame) - code->code) + (form == JAVA_COMPILED_RUNNING);
	u64 low = 0, high = code->pc_count;
	s32 found = -1;

	*ret = 0;
	if (form == JAVA_COMPILED_EDGE || !code->pc_count)
		return true;
	while (low < high) {
		u64 middle = (low + high) / 2, desc = code->pcs + middle * layout->pc_size;
		s32 offset = (s32)java_number(walk, desc + layout->pc_offset, sizeof(offset));

		if (offset < wanted) {
			low = middle + 1;
			continue;
		}
		high = middle;
		found = offset;
		*ret = java_number(walk, desc + layout->pc_scope, sizeof(*ret));
	}
	return form != JAVA_COMPILED_CALLING || found == wanted;
}

/* A scope begins with the offset of its caller's scope, its method's number, and its position. */
static bool read_scope(struct java_namer *namer, struct jit_walk *walk, const struct nmethod *code,
		       struct java_scope *scope)
{
	u32 release = java_in(walk)->release;
	u8 bytes[MAX_SCOPE_HEAD];
	struct cursor head = cursor_over(bytes, sizeof(bytes));
	struct managed_frame frame = { 0 };

	if (!jit_read(walk, bytes, sizeof(bytes), code->scopes + scope->offset))
		return false;
	scope->caller = java_unsigned5(&head, release);

	u64 number = java_unsigned5(&head, release);
	s64 position = (s64)java_unsigned5(&head, release) - 1;
	u64 address = jit_word(walk, code->metadata + (number - 1) * sizeof(u64));
	struct method method = read_method(&namer->layout, walk, address);

	if (!number || (!scope->caller && address != code->method) ||
	    !describe_method(namer, walk, &method, MAX(position, ENTRY_POSITION), &frame))
		return false;
	scope->name = string_pool_add(&namer->texts, frame.name);
	scope->file = string_pool_add(&namer->texts, frame.file ?: "");
	scope->first_line = frame.first_line;
	scope->line = frame.line;
	return true;
}

/* Add the frames of the scope at @offset and of its callers. Many addresses share those. */
static bool add_scopes(struct java_namer *namer, struct jit_walk *walk, const struct nmethod *code,
		       u32 offset)
{
	for (int i = 0; i < MAX_SCOPES; i++) {
		struct java_scope scope = { code->id, offset };
		const struct java_scope *known = table_find(&namer->scopes.base, &scope);

		if (known)
			scope = *known;
		else if (read_scope(namer, walk, code, &scope))
			table_put(&namer->scopes.base, &scope);
		else
			return false;
		jit_add_name(walk, (struct managed_frame){
					   .name = string_pool_text(&namer->texts, scope.name),
					   .file = string_pool_text(&namer->texts, scope.file),
					   .first_line = scope.first_line,
					   .line = scope.line,
					   .kind = scope.caller ? FRAME_INLINED : FRAME_COMPILED });
		if (!(offset = scope.caller))
			return true;
	}
	return false;
}

static bool add_outermost(struct java_namer *namer, struct jit_walk *walk,
			  const struct nmethod *code)
{
	struct method method = read_method(&namer->layout, walk, code->method);

	return add_method(namer, walk, &method, NO_POSITION, FRAME_COMPILED);
}

/* The time of the first sample that was named in an nmethod. */
static u64 first_seen(struct java_namer *namer, struct jit_walk *walk, struct java_nmethod_id id)
{
	if (namer->nmethods.count + namer->scopes.count >= MAX_REMEMBERED ||
	    namer->texts.bytes >= MAX_REMEMBERED_TEXT) {
		forget_code(namer);
		string_pool_init(&namer->texts);
	}

	struct java_nmethod_seen *seen = table_get(&namer->nmethods.base, &id);

	seen->time = seen->time ?: jit_sample_time(walk);
	return seen->time;
}

static enum jit_naming name_compiled(struct java_namer *namer, struct jit_walk *walk,
				     const struct raw_frame *frame)
{
	const struct java_layout *layout = &namer->layout;
	struct java_nmethod_id id = java_nmethod_of(frame);
	struct nmethod code;
	u32 scope;

	// If the nmethod is still there at the end, none of what is read here has changed since it
	// was first seen. Most new frames are further addresses in the same few nmethods.
	jit_read_since(walk, first_seen(namer, walk, id));
	if (!find_nmethod(layout, walk, id, &code) ||
	    !find_scope(layout, walk, &code, frame, &scope))
		return JIT_UNNAMED;
	if (!(scope ? add_scopes(namer, walk, &code, scope) : add_outermost(namer, walk, &code)))
		return JIT_UNNAMED;
	jit_read_afresh(walk);
	return find_nmethod(layout, walk, id, &code) ? JIT_NAMED_FOR_GOOD : JIT_UNNAMED;
}

static enum jit_naming add_plain(struct jit_walk *walk, const char *name)
{
	jit_add_name(walk, (struct managed_frame){ .name = name, .kind = FRAME_COMPILED });
	return JIT_NAMED_FOR_GOOD;
}

/* Only a name in the library is constant. The JVM makes up a few others, and may free them. */
static enum jit_naming name_stub(const struct java_namer *namer, struct jit_walk *walk, u64 address)
{
	char name[128];

	if (address - namer->library_start >= namer->library_size)
		return add_plain(walk, "stub");
	return java_c_string(walk, address, name, sizeof(name)) ? add_plain(walk, name)
								: JIT_UNNAMED;
}

enum jit_naming java_name(struct java_namer *namer, struct jit_walk *walk,
			  const struct raw_frame *frame)
{
	switch ((enum java_form)jit_frame_form(frame)) {
	case JAVA_INTERPRETED:
	case JAVA_INTERPRETED_RUNNING:
		return name_interpreted(namer, walk, frame);
	case JAVA_COMPILED_RUNNING:
	case JAVA_COMPILED_EDGE:
	case JAVA_COMPILED_CALLING:
	case JAVA_COMPILED_RETURNING:
		return name_compiled(namer, walk, frame);
	case JAVA_STUB:
		return name_stub(namer, walk, jit_frame_address(frame));
	case JAVA_INTERPRETER:
		return add_plain(walk, "Interpreter");
	case JAVA_HEAP_FRAMES:
		return add_plain(walk, GAP_NAME);
	case JAVA_LOST:
		break;
	}
	return JIT_UNNAMED;
}
