/* These words go into fingerprints, so any change to them needs a new version of those. */
#include "model/exceptions/vocabulary.h"

#include <assert.h>
#include <pthread.h>

#include "base/scanning.h"

#define SLOTS 2048
#define WORD_MAX_BYTES 16

static const char *const words_of[] = {
    [WORD_FILLER] =
        "a an the this that these those it its your our you we of and or but if when while because than as yet any "
        "all please t s to from in into on at by with via under can couldn didn doesn don won above after before "
        "below between down least less longer most only over such",
    [WORD_AUXILIARY] = "is are was were be been has have had does do did isn aren wasn hasn",
    [WORD_LEAD_IN] = "about called for got named replied responded returned said says",
    [WORD_NOUN] =
        "access address age amount api argument array attempt balance batch body bound bucket buffer cache call "
        "capacity channel charge checksum client code comment constraint content context conversion count credit "
        "cursor data date db delivery dependency depth destination directory discount disk document domain element "
        "email encoding endpoint entity entry event export file folder fund gateway handler header host id import "
        "index input integer inventory item job json length limit line list lock map memory message money name "
        "network node number object offset operation output owner page parent password path payload pointer pool "
        "port price process profile provider quantity range rate recipient record reference report resource result "
        "route row schema secret sender server service setting shipping size slice slot socket source stock stream "
        "string syntax target task tax template thread time timestamp title total transfer upstream url value "
        "version warehouse weight worker",
    [WORD_SUBJECT] =
        "account auth authentication authorization booking cart certificate checkout config configuration "
        "connection credential database deadline invoice login migration order payment permission query queue quota "
        "refund request reservation response session shipment signature subscription token transaction upload "
        "validation",
    [WORD_LABEL] =
        "action category column command country coupon currency customer field format key kind locale member method "
        "mode option parameter plan product property reason region role sku slug state status tenant type user "
        "username",
    [WORD_STATE] =
        "aborted archived banned blocked canceled cancelled closed declined deleted denied disabled discontinued "
        "expired failed frozen inactive locked offline rejected revoked sold stopped suspended terminated unpaid "
        "unverified",
    [WORD_FAULT] =
        "absent allowed already ambiguous available bad blank broke broken busy circular conflict conflicting "
        "corrupt corrupted crashed deadlock deprecated disconnected divide division duplicate empty error exceed "
        "exceeded exceeds exhausted exist exists expected fail failure forbidden found full greater illegal "
        "incompatible incomplete inconsistent incorrect insufficient internal interrupted invalid lacks limited "
        "lost malformed many maximum minimum mismatch missing need needed needs negative never nil no none not null "
        "out outside overflow positive refused require required requires reset shorter stale taken timed timeout "
        "too truncated unable unauthenticated unauthorized unavailable undefined underflow unexpected unhandled "
        "uninitialized unique unknown unreachable unreadable unrecognized unresolved unset unsupported valid "
        "violated violates violation without wrong zero abgelaufen abgelehnt fehlgeschlagen fehlt gesperrt kein "
        "keine leer nicht ungültig unbekannt échoué introuvable invalide manquant pas vide falhou falló inválido "
        "inválida não vacío vazio не нет 败 错",
    [WORD_MODAL] = "cannot could must should 不 未",
};

static struct slot {
    char word[WORD_MAX_BYTES]; /* Padded with zeros. */
    uint8_t kind;
} slots[SLOTS];

/* Returns the word's slot, or the free slot in which it would be. */
static struct slot *slot_of(slice word) {
    char padded[WORD_MAX_BYTES] = {0};
    size_t at = 0;
    for (size_t i = 0; i < word.len; i++) {
        padded[i] = ascii_lower(word.ptr[i]);
        at = 31 * at + (uint8_t)padded[i];
    }
    while (slots[at % SLOTS].kind && memcmp(slots[at % SLOTS].word, padded, sizeof padded) != 0) at++;
    return &slots[at % SLOTS];
}

static void fill_slots(void) {
    for (size_t kind = WORD_FILLER; kind < COUNT(words_of); kind++) {
        for (slice rest = slice_of(words_of[kind]), word; slice_next(&rest, ' ', &word);) {
            assert(word.len <= WORD_MAX_BYTES && !slot_of(word)->kind);
            struct slot *free_slot = slot_of(word);
            memcpy(free_slot->word, word.ptr, word.len);
            free_slot->kind = (uint8_t)kind;
        }
    }
}

word_category vocabulary_category(slice word) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_slots);
    if (word.len > WORD_MAX_BYTES) return WORD_UNKNOWN;
    word_category found = slot_of(word)->kind;
    if (found || !take_suffix(&word, SLICE("s"))) return found;
    found = slot_of(word)->kind;
    return found == WORD_NOUN || found == WORD_SUBJECT || found == WORD_LABEL ? WORD_NOUN : WORD_UNKNOWN;
}
