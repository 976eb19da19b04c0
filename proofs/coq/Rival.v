(** * From a rank to the channels of a shallow rival

    One shallow channel pools a function of the rows with a function of the columns, so its rank is small. *)

From mathcomp Require Import all_ssreflect all_algebra zify.
From Expressive Require Import Definitions Basics Rank.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

(** The rank of one channel, where [side] is the number of patches on the shorter side. *)
Definition channel_rank (kind : pooling_kind) (M side : nat) : nat :=
  match kind with Product => 1 | Max => (M - 1) * side + 1 | Average | Sum => 2 end.

Local Open Scope ring_scope.

Section Rival.
Variables (R : realFieldType) (M : nat).

(** The larger of two numbers is never the least of all their possible values, unless both can be. *)
Lemma values_of_max (U V : seq R) :
  exists2 W : seq R, size W = (size U + size V).-1 & forall u v, u \in U -> v \in V -> Num.max u v \in W.
Proof.
exists (behead (sort <=%R (U ++ V))) => [|u v uU vV]; first by rewrite size_behead size_sort size_cat.
have := sort_le_sorted (U ++ V); have /permPl := perm_sort <=%R (U ++ V).
case: sort => [/perm_mem/(_ u)|m W same /= /(order_path_min le_trans)/allP least];
  first by rewrite mem_cat uU.
have cases z : z \in U ++ V -> z = m \/ z \in W by rewrite -(perm_mem same) => /predU1P.
have [uE|uW] := cases u ltac:(by rewrite mem_cat uU); have [vE|vW] :=
  cases v ltac:(by rewrite mem_cat vV orbT).
- rewrite uE vE maxxx in uU vV *; move/permP/(_ (pred1 m)): same uU vV.
  by rewrite -!has_pred1 !has_count count_cat /= eqxx; set a := count _ W; set b := count _ U; set c :=
    count _ V; lia.
- by rewrite uE (max_idPr (least _ vW)).
- by rewrite vE (max_idPl (least _ uW)).
- by case: leP.
Qed.

Hypothesis M0 : (0 < M)%N.

Lemma values_of_bigmax (h : nat -> nat -> R) seed (s : seq nat) :
  exists2 W : seq R, size W = ((M - 1) * size s + 1)%N &
    forall x, on_grid M x -> \big[Num.max/seed]_(i <- s) h i (x i) \in W.
Proof.
elim: s => [|i s [V sizeV inV]]; first by exists [:: seed] => [|x _]; rewrite ?muln0 // big_nil mem_head.
have [W sizeW inW] := values_of_max (map (h i) (iota 0 M)) V.
exists W => [|x grid]; first by rewrite sizeW size_map size_iota sizeV /=; lia.
by rewrite big_cons inW ?inV // map_f // mem_iota grid.
Qed.

(** A maximum over the patches sees the patches of one [side] through few values. *)
Lemma max_splits (h : nat -> nat -> R) N (side : pred nat) : (0 < N)%N ->
  splits M (fun x y => pool Max N (fun i => h i (splice side x y i))) ((M - 1) * count side (iota 0 N) + 1).
Proof.
move=> N0; pose floor := - pool Max M (fun d => - h 0%N d).
have above_floor x : on_grid M x -> floor <= h 0%N (x 0%N).
  by move=> grid; rewrite lerNl; apply: (max_ge (fun d => - h 0%N d)).
pose part (p : pred nat) (x : input) := \big[Num.max/floor]_(i <- filter p (iota 0 N)) h i (x i).
rewrite -size_filter; have [W <- inW] := values_of_bigmax h floor (filter side (iota 0 N)).
apply: eq_splits (splits_keys (fun u y => Num.max u (part (predC side) y)) inW) _ => x y gx gy.
rewrite -/(part side x); set v := fun i => _.
have part_le (p : pred nat) z : (forall i, p i -> z i = splice side x y i) -> part p z <= pool Max N v.
  move=> same; rewrite /part big_seq; elim/big_ind: _ => [|a b ? ?|i].
  - exact: le_trans (above_floor _ (splice_on_grid side gx gy)) (max_ge v N0).
  - by case: (leP a b).
  - by rewrite mem_filter mem_iota => /and3P[/same-> _]; apply: (max_ge v).
apply/le_anti; rewrite ge_max !part_le => [|i|i]; rewrite /splice; [|by move/negbTE->|by move->].
have [i lt ->] := max_attained v N0; rewrite /= le_max /v /splice; apply/orP.
by case: ifP => si; [left | right]; apply: (bigmax_ge (fun i => h i (_ i)));
  rewrite mem_filter mem_iota /= si.
Qed.

Lemma pooled_apart (unit : R) (op : Monoid.com_law unit) (h : nat -> nat -> R) N rows x y :
  \big[op/unit]_(i < N) h i (splice rows x y i) =
  op (\big[op/unit]_(i < N | rows i) h i (x i)) (\big[op/unit]_(i < N | ~~ rows i) h i (y i)).
Proof.
rewrite (bigID (fun i : 'I_N => rows i)) /splice /=.
by congr (op _ _); apply: eq_bigr => i; [move-> | move/negbTE->].
Qed.

Lemma sum_splits (h : nat -> nat -> R) N rows : splits M (fun x y => \sum_(i < N) h i (splice rows x y i)) 2.
Proof.
apply: eq_splits (splits_add (splits_one M _ (fun _ => 1)) (splits_one M (fun _ => 1) _)) _ => x y _ _.
by rewrite pooled_apart /= mulr1 mul1r.
Qed.

Lemma channel_splits kind (h : nat -> nat -> R) N rows : (0 < N)%N ->
  splits M (fun x y => pool kind N (fun i => h i (splice rows x y i)))
    (channel_rank kind M (shorter_side rows (iota 0 N))).
Proof.
move=> N0; case: kind; rewrite /channel_rank.
- by apply: eq_splits (splits_one M _ _) _ => x y _ _; rewrite /= pooled_apart /=.
- rewrite /shorter_side; case: leqP => _; first exact: max_splits.
  apply: eq_splits (splits_flip (max_splits h (predC rows) N0)) _ => x y _ _.
  by apply: pool_ext => i; rewrite /splice /= if_neg.
- by apply: eq_splits (splits_scale N%:R^-1 (sum_splits h N rows)) _ => x y _ _; rewrite mulrC.
- exact: sum_splits.
Qed.

Theorem shallow_rank act kind share N Z (F : features R) w rows : (0 < N)%N ->
  rank_at_most M rows (score (shallow M act kind share N Z) F w)
    (Z * channel_rank kind M (shorter_side rows (iota 0 N))).
Proof.
move=> N0; pose h a i d := activate act (\sum_(b < M) tied share w [:: i] a b * F d b).
apply: (@splits_channels _ _ _ _ (fun a x y => pool kind N (fun i => h a i (splice rows x y i)))) => a _.
exact: channel_splits.
Qed.

Theorem rival_out_of_reach act kind share N Z rows (A : tensor R) n : (0 < N)%N -> has_minor M rows A n ->
  (Z * channel_rank kind M (shorter_side rows (iota 0 N)) < n)%N ->
    out_of_reach (shallow M act kind share N Z) A.
Proof.
move=> N0 /minor_margin[margin positive far] few; exists margin => // F w.
exact: far (shallow_rank _ _ _ _ _ _ _ N0) few.
Qed.

End Rival.

Lemma out_of_reach_not_realized (R : realFieldType) rival (F : features R) A :
  out_of_reach rival A -> ~ realizes rival F A.
Proof.
move=> [margin positive far] [w same]; have [x grid] := far F w.
by rewrite same // subrr normr0 leNgt positive.
Qed.
