//! LBG codebooks.
