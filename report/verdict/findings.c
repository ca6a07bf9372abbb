#include "report/verdict/findings.h"

#include <stdlib.h>
#include <string.h>

#include "report/verdict/tools.h"

struct findings findings_new(uint32_t endpoint_count)
{
    return (struct findings){
        .of_member = allocate((size_t)endpoint_count + 1, sizeof(struct finding_numbers)),
        .endpoint_count = endpoint_count,
    };
}

static void release(struct finding *finding)
{
    free(finding->cause.members);
    json_decref(finding->readings);
    json_decref(finding->fields);
    free(finding->message);
    free(finding->subject);
    free(finding->detail);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        release(&findings->items[i]);
    for (uint32_t i = 0; i <= findings->endpoint_count; i++)
        free(findings->of_member[i].numbers);
    free(findings->of_member);
    free(findings->items);
}

struct cause finding_cause(enum scope scope, const uint32_t *members, uint32_t count)
{
    struct cause cause = {.scope = scope, .sides = SIDES_ACROSS, .member_count = count};
    cause.members = allocate(count, sizeof *members);
    for (uint32_t i = 0; i < count; i++)
        cause.members[i] = members[i];
    return cause;
}

/* A part that fails in several ways has one fault. */
static enum finding_kind family_of(const struct finding *finding)
{
    return finding->kind <= KIND_FAILED ? KIND_FAILED : finding->kind;
}

static bool share_transport(const struct finding *a, const struct finding *b)
{
    return !a->transport || !b->transport || !strcmp(a->transport, b->transport);
}

static bool is_same(const struct finding *a, const struct finding *b)
{
    const struct cause *x = &a->cause, *y = &b->cause;
    if (family_of(a) != family_of(b) || x->scope != y->scope)
        return false;
    if (x->scope >= SCOPE_GROUP && (!share_transport(a, b) || x->partial != y->partial))
        return false;
    if (a->message || b->message)
        return a->message && b->message && x->member_count == y->member_count &&
               !memcmp(x->members, y->members, x->member_count * sizeof *x->members) &&
               (a->kind == KIND_CONGESTION || !strcmp(a->message, b->message));
    if (x->scope == SCOPE_FABRIC && x->partial)
        return a->fault == b->fault;
    bool same = x->member_count == y->member_count;
    for (uint32_t i = 0; same && i < x->member_count; i++)
        same = cause_has_member(y, x->members[i]);
    return same;
}

static bool has_reading(const json_t *readings, const json_t *reading)
{
    for (size_t i = 0; i < json_array_size(readings); i++) {
        const json_t *known = json_array_get(readings, i);
        if (!strcmp(text_at(known, "test"), text_at(reading, "test")) &&
            !strcmp(text_at(known, "basis"), text_at(reading, "basis")))
            return true;
    }
    return false;
}

static void add_readings(struct finding *to, const struct finding *from)
{
    for (size_t i = 0; i < json_array_size(from->readings); i++)
        if (!has_reading(to->readings, json_array_get(from->readings, i)))
            json_array_append(to->readings, json_array_get(from->readings, i));
}

/* Which of two findings about one part words the result. */
static bool outranks(const struct finding *a, const struct finding *b)
{
    if (a->fault != b->fault)
        return a->fault;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    if (a->indirect != b->indirect)
        return b->indirect;
    return b->cause.ambiguous && !a->cause.ambiguous;
}

static void join(struct finding *kept, struct finding other)
{
    if (outranks(&other, kept)) {
        struct finding lesser = *kept;
        *kept = other;
        other = lesser;
    }
    if (other.fault == kept->fault && other.indirect == kept->indirect) {
        bool reversed =
            kept->cause.scope == SCOPE_LINK && kept->cause.members[0] != other.cause.members[0];
        kept->cause.sides |= reversed ? SIDES_ACROSS : other.cause.sides;
        kept->cause.partial &= other.cause.partial;
        kept->depth = other.depth > kept->depth ? other.depth : kept->depth;
    }
    kept->absolute &= other.absolute || !other.fault;
    add_readings(kept, &other);
    release(&other);
}

static void index_under(struct findings *findings, uint32_t member)
{
    struct finding_numbers *list = &findings->of_member[member];
    list->numbers = grow_by_one(list->numbers, list->count, sizeof *list->numbers);
    list->numbers[list->count++] = findings->count;
}

void findings_add(struct findings *findings, struct finding finding)
{
    const struct cause *cause = &finding.cause;
    bool is_fabric = cause->scope == SCOPE_FABRIC;
    finding.readings = finding.readings ? finding.readings : json_array();
    const struct finding_numbers *known =
        &findings->of_member[is_fabric ? findings->endpoint_count : cause->members[0]];
    for (size_t i = 0; i < known->count; i++)
        if (is_same(&findings->items[known->numbers[i]], &finding)) {
            join(&findings->items[known->numbers[i]], finding);
            return;
        }
    for (uint32_t i = 0; i < (is_fabric ? 1 : cause->member_count); i++)
        index_under(findings, is_fabric ? findings->endpoint_count : cause->members[i]);
    findings->items = grow_by_one(findings->items, findings->count, sizeof *findings->items);
    findings->items[findings->count++] = finding;
}

/* Whether `wide` would account for `narrow`, on the cells that they share. */
static bool may_explain(const struct finding *wide, const struct finding *narrow)
{
    if (wide == narrow || wide->absorbed || (narrow->fault && !wide->fault) ||
        family_of(wide) !=
            (narrow->kind == KIND_LEVELS && wide->fault ? KIND_SLOW : family_of(narrow)) ||
        (narrow->kind == KIND_CORRUPT && wide->kind != KIND_CORRUPT))
        return false;
    if (!share_transport(wide, narrow) &&
        (narrow->kind == KIND_SLOW || !scope_is_own(wide->cause.scope)))
        return false;
    if (wide->cause.partial && !narrow->cause.partial && narrow->cause.scope != SCOPE_LINK)
        return false;
    if (narrow->absolute != wide->absolute)
        return narrow->absolute && narrow->cause.cells <= 2 * wide->cause.cells;
    if (narrow->indirect != wide->indirect)
        return narrow->indirect;
    bool is_deeper = narrow->depth > 1.25 * wide->depth + 0.04;
    return !is_deeper &&
           (narrow->cause.scope < wide->cause.scope || narrow->cause.cells <= wide->cause.cells);
}

static struct finding *explainer_of(const struct findings *findings, const struct finding *narrow,
                                    struct pair pair)
{
    const uint32_t places[] = {pair.src, pair.dst, findings->endpoint_count};
    for (size_t p = 0; p < sizeof places / sizeof *places; p++) {
        const struct finding_numbers *list = &findings->of_member[places[p]];
        for (size_t i = 0; i < list->count; i++) {
            struct finding *wide = &findings->items[list->numbers[i]];
            if (may_explain(wide, narrow) &&
                (cause_covers(&wide->cause, pair) ||
                 (narrow->indirect && cause_covers(&wide->cause, pair_reversed(pair)))))
                return wide;
        }
    }
    return nullptr;
}

/* Later findings go first: they come from the tests that say less. */
void findings_absorb(struct findings *findings)
{
    for (size_t i = findings->count; i-- > 0;) {
        struct finding *narrow = &findings->items[i], *wide = nullptr;
        for (uint32_t sample = narrow->cause.sample_count; sample-- > 0;)
            if (!(wide = explainer_of(findings, narrow, narrow->cause.samples[sample])))
                break;
        if (!wide)
            continue;
        narrow->absorbed = true;
        add_readings(wide, narrow);
    }
}

bool findings_cite(const struct findings *findings, uint32_t endpoint, bool blamed)
{
    const struct finding_numbers *list = &findings->of_member[endpoint];
    for (size_t i = 0; i < list->count; i++) {
        const struct finding *finding = &findings->items[list->numbers[i]];
        const struct cause *cause = &finding->cause;
        if (finding->fault && !finding->absorbed && finding->kind <= KIND_SLOW &&
            (blamed ? scope_is_own(cause->scope) && !cause->ambiguous : cause->scope <= SCOPE_HOST))
            return true;
    }
    return false;
}

void finding_doubt(struct finding *finding, const char *doubt)
{
    if (!doubt)
        return;
    finding->fault = false;
    finding->detail = format_text("This proves no fault: %s", doubt);
    finding->next = "Run again, or give --limits to set a floor.";
}
