(** * The triangular lower bound, for unshared trees with max, sum or average pooling

    Non-negative numbers pass through these networks, so a node can add up any functions of the patches
    that it carries. Let that sum be X - Y + 1, where X writes k row patches as a number in base M, and
    Y writes k column patches. One ReLU or one maximum makes it max(X - Y + 1, 0), a triangular matrix
    of rank M^k, and the layers above pass it on. *)

From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics Rank.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

Section Digits.
Variables (net : network) (rows : pred nat).

(** A sum carries all its children in one channel. A maximum needs a channel for each. *)
Definition picked (r n : nat) : nat := if is_max (pooling net) then minn r n else n.

Fixpoint carried (t : tree) : seq nat :=
  match t with
  | Patch i => [:: i]
  | Node r n child => flatten [seq carried (child k) | k <- iota 0 (picked r n)]
  end.

(** The patches of a node's first two children, if it has a channel for each. *)
Definition forked (t : tree) : seq nat :=
  if t is Node r.+2 n.+2 child then carried (child 0) ++ carried (child 1) else [::].

(** The largest k: from a maximum that compares two children, or from the ReLU above such a node. *)
Fixpoint digits (t : tree) : nat :=
  if t is Node r n child then
    foldr maxn (if is_max (pooling net) then shorter_side rows (forked t) else 0)
      [seq maxn (digits (child k))
        (if is_relu (activation net) then shorter_side rows (forked (child k)) else 0)
      | k <- iota 0 n]
  else 0.

Lemma carried_leaves t : subseq (carried t) (leaves t).
Proof.
elim: t => [i|r n child IH] /=; first by rewrite eqxx.
have /subnKC {2}<- : picked r n <= n by rewrite /picked; case: ifP; lia.
rewrite iotaD map_cat flatten_cat; apply: subseq_trans (prefix_subseq _ _).
by elim: iota => //= k s; apply: cat_subseq.
Qed.

Lemma forked_uniq t : uniq (leaves t) -> uniq (forked t).
Proof.
case: t => // -[|[|r]] // [|[|n]] // child; apply: subseq_uniq.
by rewrite /= catA; apply: subseq_trans (prefix_subseq _ _); rewrite cat_subseq ?carried_leaves.
Qed.

End Digits.

Local Open Scope ring_scope.

Section Triangular.
Variables (R : realFieldType) (net : network) (F : features R) (rows : pred nat).
Local Notation M := (templates net).
Hypotheses (regular_F : invertible M F) (M0 : (0 < M)%N) (not_product : ~~ is_product (pooling net)).
Implicit Types (f : tensor R) (h : nat -> nat -> R).

(** Each channel above [t] can be any multiple of [f]. *)
Definition gives (t : tree) f : Prop := forall u : nat -> R, computes net F t (fun c x => u c * f x).
Definition nonnegative f : Prop := forall x, on_grid M x -> 0 <= f x.

Lemma eq_gives t f g : gives t f -> same_tensor M f g -> gives t g.
Proof. by move=> H same u; apply: eq_computes (H u) _ => c x /same->. Qed.

(** The general step: child [k] writes [route k a] times its function into channel [a]. *)
Lemma gives_node r n child (f : nat -> tensor R) (route : nat -> nat -> R) (mix : nat -> R) :
  (0 < n)%N -> (forall k, (k < n)%N -> gives (child k) (f k) \/ route k =1 (fun _ => 0)) ->
  gives (Node r n child) (fun x =>
    \sum_(a < r) mix a * pool (pooling net) n (fun k => activate (activation net) (route k a * f k x))).
Proof.
move=> n0 H u; apply: eq_computes (@computes_node _ _ _ r n child (fun k a x => route k a * f k x)
  (fun c a => u c * mix a) n0 _) _.
  by move=> k /H[/(_ (route k)) //|zero]; apply: eq_computes (computes_zero _ _ _) _ => a x _;
    rewrite zero mul0r.
by move=> c x _; rewrite mulr_sumr; apply: eq_bigr => a _; rewrite mulrA.
Qed.

(** What the next weights multiply by, to undo an average. *)
Definition undo (n : nat) : R := if pooling net is Average then n%:R else 1.

Lemma pool_sum n (v : nat -> R) : (0 < n)%N -> ~~ is_max (pooling net) ->
  undo n * pool (pooling net) n v = \sum_(k < n) v k.
Proof.
by move=> n0; rewrite /undo; case: pooling not_product; rewrite //= ?mul1r // mulrC divfK // pnatr_eq0 -lt0n.
Qed.

Lemma pool_single n j (f : nat -> R) : (j < n)%N -> 0 <= activate (activation net) (f j) ->
  undo n * pool (pooling net) n (fun k => activate (activation net) ((k == j)%:R * f k)) =
    activate (activation net) (f j).
Proof.
move=> jn positive; rewrite (@pool_ext _ _ _ _ (fun k => (k == j)%:R * activate (activation net) (f j))) =>
  [|k]; last first.
  by case: eqP => [->|_]; rewrite ?mul1r // !mul0r activate_id.
have [|adds] := boolP (is_max (pooling net)); last by rewrite pool_sum ?sum_one //; lia.
rewrite /undo; case: pooling => // _; rewrite (max_is jn) ?eqxx ?mul1r // => k _.
by case: eqP; rewrite ?mul1r ?mul0r.
Qed.

Lemma pass_on r n child j f : (0 < r)%N -> (j < n)%N -> gives (child j) f ->
  nonnegative (activate (activation net) \o f) -> gives (Node r n child) (activate (activation net) \o f).
Proof.
move=> r0 jn H positive.
apply: eq_gives (@gives_node r n child (fun _ => f) (fun k _ => (k == j)%:R)
  (fun a => (a == 0%N)%:R * undo n) _ _) _.
- by lia.
- by move=> k _; case: eqP => [->|]; [left | right].
move=> x grid; under eq_bigr do rewrite -mulrA.
by rewrite sum_one // (@pool_single n j (fun _ => f x)) ?positive.
Qed.

(** The first [m] children each take a channel of their own. *)
Lemma side_by_side r n child m (f : nat -> tensor R) (v : nat -> R) : (0 < n)%N -> (m <= minn r n)%N ->
  (forall k, (k < m)%N -> gives (child k) (f k) /\ nonnegative (f k)) ->
  gives (Node r n child) (fun x => \sum_(k < m) v k * f k x).
Proof.
move=> n0 /[!leq_min] /andP[mr mn] H.
apply: eq_gives (@gives_node r n child f (fun k a => ((k == a) && (a < m)%N)%:R)
  (fun a => (a < m)%:R * v a * undo n) n0 _) _.
  by move=> k _; case: (ltnP k m) => [/H[]|le]; [left | right=> a; case: eqP => // <-; rewrite ltnNge le].
move=> x grid; rewrite -(sum_first (fun k => v k * f k x) mr); apply: eq_bigr => a _.
case: ltnP => am; rewrite ?mul0r // -!mulrA; have [_ /(_ x grid) positive] := H a am; do 2!congr (_ * _).
rewrite -[RHS](activate_id (activation net) positive) -(@pool_single n a (f^~ x)) ?activate_id //;
  last by lia.
by congr (_ * _); apply: pool_ext => k; rewrite andbT.
Qed.

Lemma gather r n child (f : nat -> tensor R) : (0 < r)%N -> (0 < n)%N ->
  (forall k, (k < picked net r n)%N -> gives (child k) (f k) /\ nonnegative (f k)) ->
  gives (Node r n child) (fun x => \sum_(k < picked net r n) f k x).
Proof.
rewrite /picked => r0 n0; case: ifPn => [_ H|adds H].
  by apply: eq_gives (side_by_side (fun _ => 1) n0 (leqnn _) H) _ => x _; apply: eq_bigr => k _; apply: mul1r.
apply: eq_gives (@gives_node r n child f (fun _ _ => 1) (fun a => (a == 0%N)%:R * undo n) n0 _) _ =>
  [k /H[]|x grid]; first by left.
under eq_bigr do rewrite -mulrA.
rewrite sum_one // pool_sum //; apply: eq_bigr => k _.
by have [_ positive] := H k (ltn_ord k); rewrite mul1r activate_id ?positive.
Qed.

(** A code is a sum of functions of single patches, plus a constant. *)
Definition code h (b : R) (s : seq nat) : tensor R := fun x => \sum_(i <- s) h i (x i) + b.

(** A node gives any code of the patches that it carries, if the constant is large enough. *)
Lemma gives_code h t : wide 1 t -> exists floor, forall b, floor <= b ->
  gives t (code h b (carried net t)) /\ nonnegative (code h b (carried net t)).
Proof.
elim: t => [i _|r n child IH /wideP[r0 n0 filled]].
  exists (pool Max M (fun d => - h i d)) => b large; split=> [u|x grid].
    by apply: eq_computes (computes_patch i (fun c d => u c * (h i d + b)) regular_F) _ => c x _;
      rewrite /code big_seq1.
  by rewrite /code big_seq1 -lerBlDl sub0r (le_trans _ large) // (max_ge (fun d => - h i d)).
have [floor H] := choose_below 0 (fun k kn => IH k (filled k kn)); set m := picked net r n.
have /andP[m0 mn] : (0 < m <= n)%N by rewrite /m /picked; case: ifP; lia.
exists (\sum_(k < m) floor k) => b; rewrite -subr_ge0 => large.
pose part k := code h (floor k + (k == 0%N)%:R * (b - \sum_(k < m) floor k)) (carried net (child k)).
have parts k : (k < m)%N -> gives (child k) (part k) /\ nonnegative (part k).
  by move=> km; apply: H; rewrite ?lerDl ?mulr_ge0 ?ler0n //; lia.
have total x : \sum_(k < m) part k x = code h b (carried net (Node r n child)) x.
  by rewrite /code /= big_flatten big_map big_iota !big_split /= sum_one // [X in _ + X]addrC subrK.
split=> [|x grid]; first by apply: eq_gives (gather r0 n0 parts) _ => x _; apply: total.
by rewrite -total sumr_ge0 // => k _; have [_ ->] := parts k (ltn_ord k).
Qed.

(** Any code of two children's patches is the difference of two non-negative codes. *)
Lemma two_codes h b r n child : wide 1 (Node r.+2 n.+2 child) -> exists2 f : nat -> tensor R,
  forall k, (k < 2)%N -> gives (child k) (f k) /\ nonnegative (f k)
  & forall x, f 0%N x - f 1%N x = code h b (forked net (Node r.+2 n.+2 child)) x.
Proof.
case/wideP=> _ _ filled; have [floor0 H0] := gives_code h (filled 0%N isT).
have [floor1 H1] := gives_code (fun i d => - h i d) (filled 1%N isT); pose top := Num.max (floor0 - b) floor1.
exists (fun k => if k is 0%N then code h (top + b) (carried net (child 0%N))
                 else code (fun i d => - h i d) top (carried net (child 1%N))).
  by case=> [|[]] // _; [apply: H0; rewrite -lerBlDr | apply: H1]; rewrite le_max lexx ?orbT.
by move=> x; rewrite /code /= big_cat sumrN /=; set S0 := \sum_(_ <- _) _; set S1 := \sum_(_ <- _) _; ring.
Qed.

Lemma gives_constant t b : wide 1 t -> gives t (fun _ => b).
Proof.
case/(gives_code (fun _ _ => 0)) => floor /(_ (Num.max floor 1))[|H _ u]; first by rewrite le_max lexx.
apply: eq_computes (H (fun c => u c * b / Num.max floor 1)) _ => c x _.
by rewrite /code big1 // add0r divfK // gt_eqF // lt_max ltr01 orbT.
Qed.

Lemma gives_difference h b t : wide 1 t -> gives t (code h b (forked net t)).
Proof.
move=> filled; have none : gives t (code h b [::]).
  by apply: eq_gives (gives_constant b filled) _ => x _; rewrite /code big_nil add0r.
case: t filled none => // -[|[|r]] // [|[|n]] // child /(two_codes h b)[f H E] _.
apply: eq_gives (side_by_side (fun k => (-1) ^+ k) _ _ H) _ => //; first by lia.
by move=> x _; rewrite -E big_ord_recl big_ord1 /= mul1r mulN1r.
Qed.

(** A maximum rectifies by itself: max(f, g) - g = max(f - g, 0). *)
Lemma gives_contest h b t : wide 1 t -> is_max (pooling net) ->
  gives t (activate ReLU \o code h b (forked net t)).
Proof.
move=> filled; have none : gives t (activate ReLU \o code h b [::]).
  by apply: eq_gives (gives_constant (activate ReLU b) filled) _ => x _; rewrite /= /code big_nil add0r.
case: t filled none => // -[|[|r]] // [|[|n]] // child /(two_codes h b)[f H E] _ max.
apply: eq_gives (@gives_node r.+2 n.+2 child f (fun k a => (a <= k < 2)%N%:R)
  (fun a => (a < 2)%:R * (-1) ^+ a) isT _) _.
  by move=> k _; case: (ltnP k 2) => [/H[]|]; [left | right=> a; rewrite andbF].
move=> x grid; have [[_ /(_ x grid) f0] [_ /(_ x grid) f1]] := (H 0%N isT, H 1%N isT).
under eq_bigr do rewrite -mulrA.
set channel := fun a : nat =>
  pool (pooling net) n.+2 (fun k => activate (activation net) ((a <= k < 2)%N%:R * f k x)).
rewrite (@sum_first _ 2 r.+2 (fun a => (-1) ^+ a * channel a)) // big_ord_recl big_ord1 /= mul1r mulN1r -E
  /bump /=.
rewrite /channel; case: pooling max => // _; rewrite [X in pool _ _ _ - X](@max_is _ _ _ 1%N) //; last first.
  by case=> [|[|k]] _; rewrite ?mul0r ?mul1r ?activate_id.
case: (lerP (f 0%N x) (f 1%N x)) => order.
  rewrite (@max_is _ _ _ 1%N) ?subrr ?(max_idPr _) ?subr_le0 //.
  by case=> [|[|k]] _; rewrite ?mul0r ?mul1r ?activate_id.
rewrite (@max_is _ _ _ 0%N) ?mul1r ?activate_id ?(max_idPl _) ?subr_ge0 ?(ltW order) //.
by case=> [|[|k]] _; rewrite ?mul0r ?mul1r ?activate_id ?(ltW order).
Qed.

(** ** The rank of a rectified code *)

Lemma number_code (s part : seq nat) : uniq s -> uniq part -> {subset part <= s} ->
  exists h, forall x, \sum_(i <- s) h i (x i) = (number M part x)%:R.
Proof.
move=> once; elim: part => [_ _|j part IH /andP[_ /IH{}IH] inside]; first by exists (fun _ _ => 0) => x;
  rewrite big1.
have [|h E] := IH; first by move=> i is_in; rewrite inside // inE is_in orbT.
exists (fun i d => h i d * M%:R + if i == j then d%:R else 0) => x.
rewrite big_split /= -mulr_suml E natrD natrM (bigD1_seq j) ?inside ?mem_head //= eqxx big1 ?addr0 //.
by move=> i /negbTE->.
Qed.

Lemma ramp_minor s : uniq s ->
  exists h, has_minor M rows (activate ReLU \o code h 1 s) (M ^ shorter_side rows s).
Proof.
move=> once; set k := shorter_side rows s; pose part (side : pred nat) := take k (filter side s).
have distinct side : uniq (part side) by rewrite take_uniq ?filter_uniq.
have member side i : i \in part side -> side i /\ i \in s by move/mem_take; rewrite mem_filter => /andP.
have [hx X] := number_code once (distinct rows) (fun i H => (member _ i H).2).
have [hy Y] := number_code once (distinct (predC rows)) (fun i H => (member _ i H).2).
exists (fun i d => hx i d - hy i d), (spelling M (part rows)), (spelling M (part (predC rows))).
split; try by move=> ?; apply: spelling_on_grid.
apply: (@eq_nonsingular _ _ (fun i j => Num.max (i.+1%:R - j%:R) 0)) => [|i j li lj].
  apply: triangular_nonsingular => [i j /andP[lt _]|i _]; first by rewrite (max_idPr _) // subr_le0 ler_nat.
  by rewrite mulrS addrK (max_idPl ler01) oner_neq0.
rewrite /= /code sumrB X Y addrAC -mulrSr.
rewrite (@eq_number _ (part rows) _ (spelling M (part rows) i)) => [|l /member[side _]];
  last by rewrite /splice side.
rewrite (@eq_number _ (part (predC rows)) _ (spelling M (part (predC rows)) j)) =>
  [|l /member[/negbTE side _]]; last by rewrite /splice side.
by rewrite !number_spelling // size_takel // size_filter ?geq_minl ?geq_minr.
Qed.

Definition reaches (t : tree) (k : nat) : Prop :=
  exists f, [/\ gives t f, nonnegative f & has_minor M rows f (M ^ k)].

Lemma relu_ge0 (z : R) : 0 <= activate ReLU z.
Proof. by rewrite le_max lexx orbT. Qed.

Lemma reaches_code t s : uniq s -> (forall h, gives t (activate ReLU \o code h 1 s)) ->
  reaches t (shorter_side rows s).
Proof. by case/ramp_minor=> h minor H; eexists; split; [apply: (H h) | move=> x _; apply: relu_ge0 |]. Qed.

Lemma reaches_digits t : wide 1 t -> uniq (leaves t) -> reaches t (digits net rows t).
Proof.
have trivially t' : wide 1 t' -> reaches t' 0.
  move=> filled; apply: (@reaches_code _ [::]) => // h.
  by apply: eq_gives (gives_constant (activate ReLU 1) filled) _ => x _; rewrite /= /code big_nil add0r.
have larger t' a b : reaches t' a -> reaches t' b -> reaches t' (maxn a b) by case: leqP.
elim: t => [i /trivially //|r n child IH /[dup] filled /wideP[r0 _ full] once].
rewrite [digits _ _ _]/digits -/digits; have /all_belowP : forall k, (k < n)%N -> (k < n)%N by [].
elim: iota => [_|k s IHs /andP[kn /IHs rest]].
  case: ifP => [max|_]; last exact: trivially.
  by apply: reaches_code (forked_uniq net once) _ => h; apply: gives_contest.
apply: (larger) rest; apply: larger.
  have [f [H positive minor]] := IH k (full k kn) (uniq_child once kn); exists f; split=> //.
  by apply: eq_gives (pass_on r0 kn H _) _ => x grid; rewrite /= activate_id ?positive.
case act: (activation net); first exact: trivially.
apply: reaches_code (forked_uniq net (uniq_child once kn)) _ => h; rewrite -act.
by apply: pass_on r0 kn (gives_difference h 1 (full k kn)) _ => x _; rewrite act; apply: relu_ge0.
Qed.

Theorem triangular : shared net = false -> well_formed net ->
  exists w, has_minor M rows (score net F w) (M ^ digits net rows (layout net)).
Proof.
move=> unshared /well_formedP[_ filled once _]; have [f [/(_ (fun _ => 1))[w H] _ minor]] :=
  reaches_digits filled once.
by exists w; apply: eq_has_minor minor _ => x grid; rewrite score_unshared // H // mul1r.
Qed.

End Triangular.
