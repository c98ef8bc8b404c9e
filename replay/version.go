package replay

// RulesVersion names the rules by which this package judges. It rises with each
// release that may give another verdict on the same records, and stored verdicts
// of any other version are then made again.
const RulesVersion = 3
