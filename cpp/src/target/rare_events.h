// What censored times can tell lies in their events. Where those are rare, a sample of the usual
// length would hold too few. Favouring them instead would let the censoring pass for an effect.
#pragma once

#include "archive/archive.h"
#include "lsgdr/data.h"
#include "runtime/context.h"

namespace lsgdr {

class RareEvents {
 public:
  // Reads the rows once if they have events.
  RareEvents(const Data& data, Index usual_rows, Context& context);

  Index sample_rows() const { return sample_rows_; }
  // Records a fallback if even that sample misses most events and holds few.
  void Note(Archive& model) const;

 private:
  Index sample_rows_;
  double rows_ = 0;
  double events_ = 0;
};

}  // namespace lsgdr
