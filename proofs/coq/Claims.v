(** * Proofs of Statements.v, from the general rules *)

From mathcomp Require Import all_ssreflect all_algebra zify.
From Expressive Require Import Definitions Statements Basics Rank AlmostAll Rival Universality Gates Diagonal
  Box Regular.

Theorem product_universal : product_is_universal.
Proof. by move=> R M t F net formed regular_F enough table; apply: product_table. Qed.

Theorem max_universal : max_is_universal.
Proof. by move=> R M t F net formed regular_F enough table; apply: max_table. Qed.

Theorem sharing_not_universal : sharing_is_not_universal.
Proof.
move=> R M [|L] act pool window r F net // formed M2 _ pools.
apply: (@shared_not_universal R net F window r L) => //.
by apply: leq_trans pools (regular_patches _); case/and3P: formed.
Qed.

Theorem average_not_universal : average_is_not_universal.
Proof. by move=> R M r n child share F net; apply: (@sum_not_universal R net F r n child) => //; left. Qed.

(** Some shared weights give the deep network a minor of side min(r_0, M)^(N/2). *)
Lemma deep_minor (R : realFieldType) M act pool share L r (F : features R) :
  has_gates pool -> 1 <= M -> (forall l, l < L.+1 -> 1 <= r l) -> invertible M F ->
  exists w, has_minor M even (score (deep M act pool share L.+1 r) F w) (minn (r 0) M ^ (2 ^ L)).
Proof.
move=> gated M0 r0 regular_F; rewrite -(first_layer_split r L 0) -[(_ ^ _)%N]addn0.
apply: (@diagonal R (deep M act pool share L.+1 r) F _ _ _ _ _ _ _ false _ (regular_layered _ _ _ _)) => //.
- by have := r0 0; rewrite /=; lia.
- exact: deep_well_formed.
- by rewrite size_rev size_map size_iota.
- exact/first_layer_wide/geq_minl.
Qed.

Theorem product_depth_complete : product_depth_is_complete.
Proof.
move=> R M [|L] r share F net // M0 _ r0 regular_F.
apply: almost_all_weaken (@minor_almost_all R net F even _ isT _) _; first exact: deep_minor.
by move=> w minor Z few; apply: rival_out_of_reach minor _; rewrite ?expn_gt0 ?muln1.
Qed.

Theorem max_depth_efficient : max_depth_exists.
Proof.
move=> R M [|L] r share F net // M0 _ r0 regular_F.
have [w minor] := deep_minor R M ReLU Max share L r F isT M0 r0 regular_F.
by exists w => Z few; apply: rival_out_of_reach minor _; rewrite ?expn_gt0 ?even_side.
Qed.

Theorem max_depth_incomplete : max_depth_is_incomplete.
Proof.
move=> R M L r share F net M0 r0 regular_F; rewrite -(patches_deep M ReLU Max share r).
apply: (@box_exists R net) => // [|_]; first exact: deep_well_formed.
by eexists; apply: regular_layered.
Qed.
