#include "inspector/runtime.h"

#include "codegen/plan_memory.h"

namespace floe {
namespace {

HelperPointer routines(const char* name, const HelperPointer& needs, const char* definition) {
  return std::make_shared<const Helper>(Helper{name, definition, {needs}});
}

}  // namespace

HelperPointer counting_routines() {
  return routines("floe_accumulate", plan_memory_helper(),
                  R"(// Turns the lengths in starts_[1..count_] into ends, and gives their sum.
static inline int floe_accumulate(floe_memory *memory_, int *starts_, long count_) {
  long sum_ = 0;
  for (long k_ = 1; k_ <= count_; k_++) starts_[k_] = (int)(sum_ += starts_[k_]);
  return floe_int(memory_, sum_);
})");
}

HelperPointer group_routines() {
  return routines("floe_group", plan_memory_helper(), R"(// A thread's room for the entries of one group.
typedef struct { long key_, number_; } floe_kind;
typedef struct { long count_, keys_[256]; int slots_, items_[2]; } floe_pattern;
typedef struct {
  long *keys_, room_, cell_room_, padding_;
  floe_kind *kinds_;
  int *table_, *cells_;
  floe_pattern *patterns_;
} floe_group;
void qsort(void *, __SIZE_TYPE__, __SIZE_TYPE__, int (*)(const void *, const void *));
static inline void floe_close(floe_group *group_) {
  __builtin_free(group_->keys_);
  __builtin_free(group_->cells_);
  __builtin_free(group_->patterns_);
}
static inline int floe_open(floe_memory *memory_, floe_group *group_, long count_) {
  if (count_ == 0 || floe_obstacle(memory_)) return 0;
  if (count_ <= group_->room_) return 1;
  const long room_ = count_ > 2 * group_->room_ ? count_ : 2 * group_->room_;
  __builtin_free(group_->keys_);
  group_->keys_ = __builtin_malloc(room_ * (sizeof(long) + sizeof(floe_kind) + 4 * sizeof(int)));
  if (!group_->keys_) return floe_fail(memory_, "out of memory"), 0;
  group_->kinds_ = (floe_kind *)(group_->keys_ + room_);
  group_->table_ = (int *)(group_->kinds_ + room_);
  group_->room_ = room_;
  return 1;
}
static inline int *floe_zeros(floe_memory *memory_, floe_group *group_, long count_) {
  if (count_ > group_->cell_room_) {
    __builtin_free(group_->cells_);
    group_->cells_ = __builtin_malloc(2 * count_ * sizeof(int));
    group_->cell_room_ = group_->cells_ ? 2 * count_ : 0;
  }
  if (!group_->cells_) return floe_fail(memory_, "out of memory"), (int *)0;
  return __builtin_memset(group_->cells_, 0, count_ * sizeof(int));
}
static inline int floe_key_order(const void *a_, const void *b_) {
  const floe_kind *x_ = a_, *y_ = b_;
  return (x_->key_ > y_->key_) - (x_->key_ < y_->key_);
}
// Replaces each key by a number that equal keys share, sorts the kinds by key, and counts them.
static inline long floe_classify(floe_group *group_, long count_) {
  long *keys_ = group_->keys_, found_ = 0;
  floe_kind *kinds_ = group_->kinds_;
  int *table_ = group_->table_, is_sorted_ = 1;
  const int shift_ = __builtin_clzl(2 * count_ - 1);
  const unsigned long last_ = -1ul >> shift_;
  __builtin_memset(table_, 0, (last_ + 1) * sizeof(int));
  for (long e_ = 0; e_ < count_; e_++) {
    unsigned long at_ = keys_[e_] * 0x9e3779b97f4a7c15ul >> shift_;
    while (table_[at_] && kinds_[table_[at_] - 1].key_ != keys_[e_]) at_ = (at_ + 1) & last_;
    if (!table_[at_]) {
      is_sorted_ &= found_ == 0 || kinds_[found_ - 1].key_ < keys_[e_];
      kinds_[found_] = (floe_kind){keys_[e_], found_};
      table_[at_] = (int)++found_;
    }
    keys_[e_] = table_[at_] - 1;
  }
  if (!is_sorted_ && found_ > 100) qsort(kinds_, found_, sizeof *kinds_, floe_key_order);
  for (long k_ = 1, at_; !is_sorted_ && k_ < found_; k_++) {
    const floe_kind moved_ = kinds_[k_];
    for (at_ = k_; at_ > 0 && kinds_[at_ - 1].key_ > moved_.key_; at_--) kinds_[at_] = kinds_[at_ - 1];
    kinds_[at_] = moved_;
  }
  return found_;
})");
}

Type group_type() {
  return std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = "floe_group", .helper = group_routines()});
}

namespace {

HelperPointer arranging_routines() {
  return routines("floe_arrange", group_routines(),
                  R"(// Gives up if there would be more empty slots than `spare_`.
static inline int floe_check_padding(floe_memory *memory_, long padding_, long spare_) {
  if (padding_ > spare_) floe_fail(memory_, "the format would need too much padding");
  return padding_ <= spare_;
}
// What the threads that pack one matrix share: the slots that they have found, and the padding that is left.
typedef struct { int *slots_, parts_, is_sample_; long lanes_, spare_, used_; } floe_packing;
// Entries of one key share an item, unless they need the same lane of it. With two parts, the full items
// come first. `slots_` holds the entries' lanes, and gets their slots; `items_` gets the length of each part.
static inline void floe_arrange(floe_memory *memory_, floe_group *group_, long count_, int *slots_, int *items_,
                         int parts_, long lanes_, long spare_) {
  const long kinds_ = floe_classify(group_, count_), *kind_of_ = group_->keys_;
  if (!floe_check_padding(memory_, kinds_ * lanes_ - count_, spare_)) return;
  int *const uses_ = floe_zeros(memory_, group_, kinds_ * (lanes_ + 3));
  if (!uses_) return;
  int *const full_ = uses_ + kinds_ * lanes_, *const first_full_ = full_ + kinds_, *const first_rest_ = first_full_ + kinds_;
  long full_items_ = 0, other_items_ = 0;
  for (long e_ = 0; e_ < count_; e_++) uses_[kind_of_[e_] * lanes_ + slots_[e_]]++;
  for (long rank_ = 0; rank_ < kinds_; rank_++) {
    const long kind_ = group_->kinds_[rank_].number_;
    int least_ = parts_ == 2 ? __INT_MAX__ : 0, most_ = 0;
    for (long lane_ = 0; lane_ < lanes_; lane_++) {
      const int used_ = uses_[kind_ * lanes_ + lane_];
      least_ = used_ < least_ ? used_ : least_;
      most_ = used_ > most_ ? used_ : most_;
    }
    full_[kind_] = least_, first_full_[kind_] = (int)full_items_, first_rest_[kind_] = (int)other_items_ - least_;
    full_items_ += least_, other_items_ += most_ - least_;
  }
  for (long e_ = count_; e_-- > 0;) {
    const long kind_ = kind_of_[e_], layer_ = --uses_[kind_ * lanes_ + slots_[e_]];
    const long item_ = layer_ + (layer_ < full_[kind_] ? first_full_[kind_] : full_items_ + first_rest_[kind_]);
    slots_[e_] = (int)(item_ * lanes_ + slots_[e_]);
  }
  items_[0] = (int)full_items_, items_[parts_ - 1] = (int)other_items_;
})");
}

}  // namespace

HelperPointer packing_routines() {
  return routines(
      "floe_pack", arranging_routines(),
      R"(// The group's keys hold a key and a lane in each half. Gives the place of its entries' slots, which it shares
// with a recent group if their keys differ by a constant.
static inline int floe_pack(floe_memory *memory_, floe_packing *all_, floe_group *group_, long count_, int *items_) {
  long *const keys_ = group_->keys_;
  const long first_ = keys_[0] & -(1l << 32), lanes_ = all_->lanes_, last_ = all_->parts_ - 1;
  unsigned long hash_ = 0;
  for (long e_ = 0; e_ < count_; e_++) hash_ += keys_[e_] = (unsigned long)keys_[e_] - first_;
  if (!group_->patterns_ && !(group_->patterns_ = __builtin_calloc(33, sizeof(floe_pattern))))
    return floe_fail(memory_, "out of memory"), 0;
  floe_pattern *known_ = group_->patterns_ + (count_ > 256 ? 32 : hash_ * 0x9e3779b97f4a7c15ul >> 59);
  if (known_->count_ != count_ || __builtin_memcmp(known_->keys_, keys_, count_ * sizeof(long))) {
    known_->count_ = count_ > 256 ? 0 : count_;
    __builtin_memcpy(known_->keys_, keys_, known_->count_ * sizeof(long));
    known_->slots_ = (int)__atomic_fetch_add(&all_->used_, count_, __ATOMIC_RELAXED);
    int *const slots_ = all_->slots_ + known_->slots_;
    for (long e_ = 0; e_ < count_; e_++) slots_[e_] = (int)keys_[e_], keys_[e_] = (long)((unsigned long)keys_[e_] + first_) >> 32;
    floe_arrange(memory_, group_, count_, slots_, known_->items_, all_->parts_, lanes_,
                 __atomic_load_n(&all_->spare_, __ATOMIC_RELAXED) - group_->padding_);
  }
  items_[0] = known_->items_[0], items_[last_] = known_->items_[last_];
  group_->padding_ += (items_[0] + last_ * items_[last_]) * lanes_ - count_;
  if (group_->padding_ > (all_->is_sample_ ? 0 : 4096)) {
    floe_check_padding(memory_, 0, __atomic_sub_fetch(&all_->spare_, group_->padding_, __ATOMIC_RELAXED));
    group_->padding_ = 0;
  }
  return known_->slots_;
}
// Lanes of these lengths take their first entries in one item, their second in the next, and so on.
static inline void floe_stack(floe_memory *memory_, const long *lengths_, long lanes_, int *items_, int parts_) {
  long least_ = parts_ == 2 ? __LONG_MAX__ : 0, most_ = 0;
  for (long lane_ = 0; lane_ < lanes_; lane_++) {
    least_ = lengths_[lane_] < least_ ? lengths_[lane_] : least_;
    most_ = lengths_[lane_] > most_ ? lengths_[lane_] : most_;
  }
  items_[0] = (int)least_, items_[parts_ - 1] = floe_int(memory_, most_ - least_);
}
// Gives the empty slots of these items the value of a neighbour, so that an index is safe to follow.
static inline void floe_pad(void *values_, long size_, const signed char *has_entry_, long first_, long end_,
                            long lanes_) {
  for (long item_ = first_ * lanes_; item_ < end_ * lanes_; item_ += lanes_) {
    long donor_ = item_;
    while (!has_entry_[donor_]) donor_++;
    for (long slot_ = item_; slot_ < item_ + lanes_; slot_++)
      if (!has_entry_[slot_]) __builtin_memcpy((char *)values_ + slot_ * size_, (char *)values_ + donor_ * size_, size_);
  }
})");
}

HelperPointer listing_routines() {
  return routines(
      "floe_list", group_routines(),
      R"(// A stable sort by key, into `slots_`. Counts the keys, and notes each with its first slot in `found_`.
static inline int floe_list(floe_memory *memory_, floe_group *group_, long count_, int *slots_, int *found_) {
  const long kinds_ = floe_classify(group_, count_);
  int *const next_ = floe_zeros(memory_, group_, kinds_);
  if (!next_) return 0;
  for (long e_ = 0; e_ < count_; e_++) slots_[e_] = next_[group_->keys_[e_]]++;
  for (long rank_ = 0, first_ = 0; rank_ < kinds_; rank_++) {
    const floe_kind kind_ = group_->kinds_[rank_];
    const int length_ = next_[kind_.number_];
    if (found_) found_[2 * rank_] = floe_int(memory_, kind_.key_), found_[2 * rank_ + 1] = (int)first_;
    next_[kind_.number_] = (int)first_, first_ += length_;
  }
  for (long e_ = 0; e_ < count_; e_++) slots_[e_] += next_[group_->keys_[e_]];
  return (int)kinds_;
}
static inline void floe_join_lists(const int *found_, const int *entries_, const int *items_, long groups_,
                                   int *keys_, int *starts_) {
  for (long group_ = 0; group_ < groups_; group_++) {
    const int *own_ = found_ + 2l * entries_[group_];
    for (long item_ = items_[group_]; item_ < items_[group_ + 1]; item_++, own_ += 2)
      keys_[item_] = own_[0], starts_[item_] = entries_[group_] + own_[1];
  }
  starts_[items_[groups_]] = entries_[groups_];
}
// `order_` holds `count_` consecutive rows. Sorts them by their keys.
static inline void floe_reorder(floe_memory *memory_, floe_group *group_, long count_, int *order_) {
  const int first_ = order_[0];
  floe_list(memory_, group_, count_, order_, 0);
  if (floe_obstacle(memory_)) return;
  for (long e_ = 0; e_ < count_; e_++) group_->keys_[order_[e_]] = first_ + e_;
  for (long e_ = 0; e_ < count_; e_++) order_[e_] = (int)group_->keys_[e_];
})");
}

HelperPointer level_routines() {
  return routines("floe_order_levels", plan_memory_helper(),
                  R"(// Lists the rows level by level. Each level starts at a multiple of `unit_`.
static inline int *floe_order_levels(floe_memory *memory_, const int *rows_, const int *level_of_, long count_,
                                     int *first_, int *end_, long levels_, long unit_) {
  long next_ = 0;
  for (long k_ = 0; k_ < count_; k_++) end_[level_of_[k_]]++;
  for (long level_ = 0; level_ < levels_; level_++) {
    const long length_ = end_[level_];
    first_[level_] = end_[level_] = (int)next_;
    next_ += (length_ + unit_ - 1) / unit_ * unit_;
  }
  int *const order_ = floe_take(memory_, next_, sizeof(int));
  for (long k_ = 0; order_ && k_ < count_; k_++) order_[end_[level_of_[k_]]++] = rows_[k_];
  return order_;
})");
}

HelperPointer sharing_routines() {
  return routines("floe_share", plan_memory_helper(),
                  R"(// Keeps the first value that it is shown, and gives up at any other.
static inline void floe_agree(floe_memory *memory_, void *kept_, signed char *is_set_, const void *value_, long size_) {
  if (!*is_set_) __builtin_memcpy(kept_, value_, size_), *is_set_ = 1;
  else if (__builtin_memcmp(kept_, value_, size_)) floe_fail(memory_, "the entries of an item differ in value");
}
// Copies the distinct pieces of `size_` bytes to `table_`, which has room for `most_`, and numbers each piece.
static inline void floe_share(floe_memory *memory_, const void *pieces_, long count_, long size_, void *table_,
                              long most_, void *codes_) {
  const int shift_ = __builtin_clzl(4 * most_ - 1);
  int *const known_ = floe_take_zeros(memory_, (-1ul >> shift_) + 1, sizeof(int));
  for (long k_ = 0, found_ = 0; known_ && k_ < count_; k_++) {
    const char *piece_ = (const char *)pieces_ + k_ * size_;
    unsigned long at_ = 0;
    for (long byte_ = 0; byte_ < size_; byte_ += 8) {
      unsigned long word_ = 0;
      __builtin_memcpy(&word_, piece_ + byte_, size_ - byte_ < 8 ? size_ - byte_ : 8);
      at_ = (at_ << 7 | at_ >> 57) + word_;
    }
    at_ = (at_ ^ at_ >> 32) * 0x9e3779b97f4a7c15ul >> shift_;
    while (known_[at_] && __builtin_memcmp((char *)table_ + (known_[at_] - 1) * size_, piece_, size_))
      at_ = (at_ + 1) & -1ul >> shift_;
    if (!known_[at_]) {
      if (found_ == most_) { floe_fail(memory_, "the matrix has too many different values"); return; }
      __builtin_memcpy((char *)table_ + found_ * size_, piece_, size_);
      known_[at_] = (int)++found_;
    }
    if (most_ <= 256) ((unsigned char *)codes_)[k_] = (unsigned char)(known_[at_] - 1);
    else ((unsigned short *)codes_)[k_] = (unsigned short)(known_[at_] - 1);
  }
  floe_drop(memory_, known_);
})");
}

}  // namespace floe
