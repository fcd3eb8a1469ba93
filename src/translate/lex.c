/* lex.c: splits the preprocessor's output into tokens.
 *
 * Line markers give each token its file and line. Pragmas are set aside. Bytes that are not ASCII
 * count as letters, so the source's encoding does not matter. Nothing here is an error: what makes
 * no sense becomes a stray token, for the parser or the user's compiler to report. */
#include "translate/token.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *spellings;
    uint8_t kind;
} keywords[] = {
    {"typedef", T_TYPEDEF},
    {"extern", T_EXTERN},
    {"static", T_STATIC},
    {"auto", T_AUTO},
    {"register", T_REGISTER},
    {"_Thread_local __thread ?thread_local", T_THREAD_LOCAL},
    {"?constexpr", T_CONSTEXPR},
    {"inline __inline __inline__ _Noreturn", T_INLINE},
    {"const __const __const__", T_CONST},
    {"volatile __volatile __volatile__", T_VOLATILE},
    {"restrict __restrict __restrict__", T_RESTRICT},
    {"_Atomic", T_ATOMIC},
    {"_Nonnull _Nullable _Null_unspecified __seg_fs __seg_gs __cdecl __stdcall __fastcall",
     T_OTHER_QUALIFIER},
    {"void", T_VOID},
    {"_Bool", T_BOOL},
    {"char", T_CHAR},
    {"short", T_SHORT},
    {"int", T_INT},
    {"long", T_LONG},
    {"float", T_FLOAT},
    {"double", T_DOUBLE},
    {"signed __signed __signed__", T_SIGNED},
    {"unsigned", T_UNSIGNED},
    {"_Complex __complex __complex__ _Imaginary", T_COMPLEX},
    {"__int128", T_INT128},
    {"_BitInt _ExtInt", T_BIT_INT},
    {"struct", T_STRUCT},
    {"union", T_UNION},
    {"enum", T_ENUM},
    {"__typeof __typeof__ ?typeof", T_TYPEOF},
    {"__typeof_unqual __typeof_unqual__ ?typeof_unqual", T_TYPEOF_UNQUAL},
    {"__auto_type", T_AUTO_TYPE},
    {"_Alignas ?alignas", T_ALIGNAS},
    {"__attribute __attribute__ __declspec", T_ATTRIBUTE},
    {"_Static_assert ?static_assert", T_STATIC_ASSERT},
    {"__extension__", T_EXTENSION},
    {"__asm __asm__ ?asm", T_ASM},
    {"__label__", T_LABEL},
    {"sizeof _Countof", T_SIZEOF},
    {"_Alignof __alignof __alignof__ ?alignof _Maxof _Minof", T_ALIGNOF},
    {"_Generic", T_GENERIC},
    {"__real __real__ __imag __imag__", T_PART},
    {"if", T_IF},
    {"else", T_ELSE},
    {"switch", T_SWITCH},
    {"case", T_CASE},
    {"default", T_DEFAULT},
    {"while", T_WHILE},
    {"do", T_DO},
    {"for", T_FOR},
    {"goto", T_GOTO},
    {"break", T_BREAK},
    {"continue", T_CONTINUE},
    {"return", T_RETURN},
    {"__co_await", T_CO_AWAIT},
    {"__co_yield", T_CO_YIELD},
    {"__co_yield_from", T_CO_YIELD_FROM},
    {"__co_return", T_CO_RETURN},
    {"__co_foreach", T_CO_FOREACH},
    {"__co_defer", T_CO_DEFER},
    {"__co_throw", T_CO_THROW},
    {"__co_try", T_CO_TRY},
    {"__co_catch", T_CO_CATCH},
    {"__co_scope", T_CO_SCOPE},
    {"__co_self", T_CO_SELF},
};

/* Longest first. */
static const struct {
    char text[4];
    uint8_t kind;
} punctuators[] = {
    {"<<=", T_UPDATE},  {">>=", T_UPDATE},  {"...", T_ELLIPSIS}, {"->", T_ARROW},  {"++", T_STEP},
    {"--", T_STEP},     {"<<", T_SHIFT},    {">>", T_SHIFT},     {"<=", T_ORDER},  {">=", T_ORDER},
    {"==", T_EQUALITY}, {"!=", T_EQUALITY}, {"&&", T_AND},       {"||", T_OR},     {"+=", T_UPDATE},
    {"-=", T_UPDATE},   {"*=", T_UPDATE},   {"/=", T_UPDATE},    {"%=", T_UPDATE}, {"&=", T_UPDATE},
    {"|=", T_UPDATE},   {"^=", T_UPDATE},   {"<:", '['},         {":>", ']'},      {"<%", '{'},
    {"%>", '}'},
};

/* What one call of lex made. */
typedef struct Text {
    Token *tokens;
    size_t count, capacity;
    VECTOR(Directive) directives;
    VECTOR(size_t) directive_positions; /* token indices, while the array can still move */
} Text;

static struct {
    Name **slots;
    size_t name_count, slot_count;
    VECTOR(SourceFile *) files;
    VECTOR(Text *) texts;
} lexer;

static uint32_t hash_text(const char *text, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

static Name **name_slot(const char *text, size_t size, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        Name **slot = &lexer.slots[i & (lexer.slot_count - 1)], *name = *slot;
        if (!name || (name->hash == hash && name->size == size && !memcmp(name->text, text, size)))
            return slot;
    }
}

static void grow_names(void)
{
    Name **old = lexer.slots;
    size_t old_count = lexer.slot_count;
    lexer.slot_count = old_count ? 4 * old_count : 16384;
    lexer.slots = NEW_ARRAY(Name *, lexer.slot_count);
    for (size_t i = 0; i < old_count; i++)
        if (old[i])
            *name_slot(old[i]->text, old[i]->size, old[i]->hash) = old[i];
}

static Name *intern_bytes(const char *text, size_t size)
{
    if (2 * lexer.name_count >= lexer.slot_count)
        grow_names();
    uint32_t hash = hash_text(text, size);
    Name **slot = name_slot(text, size, hash);
    if (!*slot) {
        *slot = NEW(Name);
        **slot = (Name){.text = memcpy(NEW_ARRAY(char, size + 1), text, size),
                        .size = (uint32_t)size,
                        .hash = hash};
        lexer.name_count++;
    }
    return *slot;
}

Name *intern(const char *text) { return intern_bytes(text, strlen(text)); }

Name *find_name(const char *text)
{
    size_t size = strlen(text);
    return *name_slot(text, size, hash_text(text, size));
}

static void add_keywords(void)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        for (const char *at = keywords[i].spellings; *at; at += *at == ' ') {
            bool soft = *at == '?';
            size_t size = strcspn(at += soft, " ");
            Name *name = intern_bytes(at, size);
            name->keyword = keywords[i].kind;
            name->soft = soft;
            at += size;
        }
    }
}

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool is_universal_name(const char *at)
{
    return *at == '\\' && (at[1] | 0x20) == 'u';
}

static const char *scan_quoted(const char *at)
{
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += *at == '\\' && at[1] && at[1] != '\n';
    return at + (*at == quote);
}

/* gcc accepts C++'s raw strings in GNU C. `at` is at the opening quote. */
static const char *scan_raw_string(const char *at)
{
    size_t size = strcspn(at + 1, "( \n\"");
    if (size > 16 || at[1 + size] != '(')
        return scan_quoted(at);
    const char *end = strstr(at + 2 + size, textf(")%.*s\"", (int)size, at + 1));
    return end ? end + size + 2 : at + strlen(at);
}

static const char *scan_number(const char *at)
{
    for (at++;; at++) {
        bool sign =
            (*at == '+' || *at == '-') && ((at[-1] | 0x20) == 'e' || (at[-1] | 0x20) == 'p');
        if (!sign && !is_word_byte(*at) && *at != '.' && !(*at == '\'' && is_word_byte(at[1])))
            return at;
    }
}

static const char *scan_word(const char *at, Token *token)
{
    const char *start = at;
    while (is_word_byte(*at) || is_universal_name(at))
        at++;
    token->kind = T_IDENTIFIER;
    if ((*at != '"' && *at != '\'') || at - start > 3)
        return at;
    const char *prefix = textf("%.*s", (int)(at - start), start);
    bool raw = *at == '"' && is_one_of(prefix, "R LR uR UR u8R");
    if (!raw && !is_one_of(prefix, "L u U u8"))
        return at;
    token->kind = *at == '"' ? T_STRING : T_CHARACTER;
    return raw ? scan_raw_string(at) : scan_quoted(at);
}

static const char *scan_punctuator(const char *at, Token *token)
{
    token->kind = (uint8_t)*at;
    switch (*at) {
    case '(':
    case ')':
    case ',':
    case ';':
    case '{':
    case '}':
    case '[':
    case ']': return at + 1;
    default: break;
    }
    if (!ispunct((unsigned char)*at)) {
        token->kind = T_STRAY;
        return at + 1;
    }
    for (size_t i = 0; at[1] != ' ' && i < COUNT_OF(punctuators); i++) {
        const char *text = punctuators[i].text;
        if (at[0] == text[0] && at[1] == text[1] && (!text[2] || at[2] == text[2])) {
            token->kind = punctuators[i].kind;
            return at + (text[2] ? 3 : 2);
        }
    }
    return at + 1;
}

const char *scan_token(const char *at, Token *token)
{
    const char *end;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token->kind = T_NUMBER;
        end = scan_number(at);
    } else if (is_word_byte(*at) || is_universal_name(at)) {
        end = scan_word(at, token);
    } else if (*at == '"' || *at == '\'') {
        token->kind = *at == '"' ? T_STRING : T_CHARACTER;
        end = scan_quoted(at);
    } else {
        end = scan_punctuator(at, token);
    }
    token->text = at;
    token->size = (uint32_t)(end - at);
    return end;
}

const char *skip_blanks(const char *at, uint32_t *line)
{
    for (;;) {
        while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f' || *at == '\v')
            at++;
        if (*at != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        if (at[1] == '/')
            return at + strcspn(at, "\n");
        for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
            *line += *at == '\n';
        at += *at ? 2 : 0;
    }
}

/* gcc and clang write a path as a C string, with octal escapes for odd bytes. */
static const char *unquote(const char *quoted, size_t size)
{
    char *path = NEW_ARRAY(char, size), *out = path;
    for (const char *at = quoted + 1, *end = quoted + size - 1; at < end; at++) {
        if (*at != '\\') {
            *out++ = *at;
        } else if (end - ++at >= 3 && is_digit(*at)) {
            *out++ = (char)((at[0] - '0') * 64 + (at[1] - '0') * 8 + (at[2] - '0'));
            at += 2;
        } else {
            *out++ = (char)(*at == 'n' ? '\n' : *at == 't' ? '\t' : *at);
        }
    }
    return path;
}

static uint32_t file_index(const char *quoted, size_t size, bool is_system)
{
    Name *name = intern_bytes(quoted, size);
    if (!name->file_number) {
        SourceFile *file = NEW(SourceFile);
        *file = (SourceFile){
            .quoted = name->text, .path = unquote(quoted, size), .is_system = is_system};
        PUSH(lexer.files, file);
        name->file_number = (uint32_t)lexer.files.count;
    }
    return name->file_number - 1;
}

/* Reads `# 12 "file" 1 3`, with `at` at the number, into the position of the tokens that follow. */
static void read_line_marker(const char *at, const char *end, Token *position)
{
    char *rest;
    position->line = (uint32_t)strtoul(at, &rest, 10) - 1;
    at = rest + strspn(rest, " \t");
    if (*at == '"') {
        const char *flags = scan_quoted(at);
        position->in_system_header = memchr(flags, '3', (size_t)(end - flags)) != NULL;
        position->file = file_index(at, (size_t)(flags - at), position->in_system_header);
    }
}

static const char *read_directive(Text *text, const char *at, Token *position)
{
    const char *end = at + strcspn(at, "\n"), *word = at + 1 + strspn(at + 1, " \t");
    if (!strncmp(word, "line ", 5))
        word += 5;
    if (is_digit(*word)) {
        read_line_marker(word, end, position);
    } else if (!strncmp(word, "pragma", 6) || !strncmp(word, "ident", 5)) {
        PUSH(text->directives,
             {.text = textf("#%.*s", (int)(end - word), word), .line = position->line});
        PUSH(text->directive_positions, text->count);
        position->after_directive = true;
    }
    return end;
}

static Token *add_token(Text *text, const Token *position)
{
    if (text->count == text->capacity) {
        text->capacity *= 2;
        text->tokens = checked_realloc(text->tokens, text->capacity * sizeof(Token));
    }
    text->tokens[text->count] = *position;
    return &text->tokens[text->count++];
}

/* `typeof`, `asm` and C23's new keywords are plain names in other dialects. */
static bool is_used_as_keyword(const Token *token, const char *next)
{
    if (token[-1].kind == '.' || token[-1].kind == T_ARROW)
        return false;
    next += strspn(next, " \t\r\n");
    bool word_follows = is_word_byte(*next) || *next == '#';
    if (token->name->keyword == T_CONSTEXPR || token->name->keyword == T_THREAD_LOCAL)
        return word_follows;
    return *next == '(' || *next == '#' || (token->name->keyword == T_ASM && word_follows);
}

static const char *read_token(Text *text, const char *at, Token *position)
{
    Token *token = add_token(text, position);
    at = scan_token(at, token);
    position->after_directive = false;
    if (token->kind == T_IDENTIFIER) {
        Name *name = token->name = intern_bytes(token->text, token->size);
        name->in_source = true;
        if (name->keyword && (!name->soft || is_used_as_keyword(token, at)))
            token->kind = name->keyword;
        /* gcc marks it, since a system header's macro made it, but it is the user's word. */
        if (is_our_keyword(token))
            token->in_system_header = file_of(token)->is_system;
    } else if (token->kind == T_STRING) {
        for (uint32_t i = 0; i < token->size; i++)
            position->line += token->text[i] == '\n';
    }
    return at;
}

Token *lex(const char *input, size_t size)
{
    if (!lexer.slots)
        add_keywords();
    Text *text = NEW(Text);
    PUSH(lexer.texts, text);
    text->capacity = size / 4 + 16;
    text->tokens = checked_realloc(NULL, text->capacity * sizeof(Token));

    Token position = {.text = input, .line = 1, .file = file_index("\"<input>\"", 9, false)};
    add_token(text, &position);
    bool line_start = true;
    for (const char *at = input, *end = input + size; at < end;) {
        const char *start = skip_blanks(at, &position.line);
        position.after_space = start != at || line_start;
        if (*start == '\n' || !*start) {
            position.line += *start == '\n';
            line_start = true;
            at = start + 1;
        } else if (*start == '#' && line_start) {
            at = read_directive(text, start, &position);
        } else {
            at = read_token(text, start, &position);
            line_start = false;
        }
    }
    position.text = input + size;
    add_token(text, &position);
    for (size_t i = 0; i < text->directives.count; i++)
        text->directives.items[i].before = &text->tokens[text->directive_positions.items[i]];
    return text->tokens + 1;
}

void lex_release(void)
{
    for (size_t i = 0; i < lexer.texts.count; i++)
        free(lexer.texts.items[i]->tokens);
    memset(&lexer, 0, sizeof lexer);
}

SourceFile *file_of(const Token *token) { return lexer.files.items[token->file]; }

static size_t directives_before(const Text *text, const Token *token)
{
    size_t low = 0, high = text->directives.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)text->directives.items[middle].before < (uintptr_t)token)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Directive *directives_in(const Token *first, const Token *last, Directive **end)
{
    /* Only the user's text, which is lexed first, has any. */
    Text *text = lexer.texts.items[0];
    if (!text->directives.count)
        return *end = NULL;
    *end = text->directives.items + directives_before(text, last + 1);
    return text->directives.items + directives_before(text, first);
}

const char *token_text(const Token *token)
{
    if (is_our_keyword(token))
        return token->name->text + 2;
    return token->kind == T_END ? "the end of the file"
                                : textf("%.*s", (int)token->size, token->text);
}
